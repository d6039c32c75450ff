"""Questions for git. Nothing here changes a repository."""

import os
import subprocess
from collections.abc import Iterable

from gatewright.model.findings import Finding, Refusal

Folder = str | os.PathLike[str]

UNSHALLOW = "run `git fetch --unshallow`; on GitHub Actions, give actions/checkout `fetch-depth: 0`"

# A hook exports these, and they would point every command at the hook's repository and index.
_HOOK_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "PREFIX", "COMMON_DIR", "OBJECT_DIRECTORY")
)


def environment() -> dict[str, str]:
    clean = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    return clean | {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


def call(folder: Folder, *args: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    """Run git and leave the exit status to the caller. Without git, that status is 127."""
    command = ["git", "-C", os.fspath(folder), *args]
    try:
        return subprocess.run(command, input=stdin, capture_output=True, env=environment())
    except FileNotFoundError:
        return subprocess.CompletedProcess(command, 127, b"", b"git is not installed")


def output(folder: Folder, *args: str, stdin: bytes = b"") -> bytes:
    """What git prints. Raises Refusal, with git's own words, if it fails."""
    done = call(folder, *args, stdin=stdin)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Refusal(Finding("git/failed", f"`git {' '.join(args)}` failed: {said}"))
    return done.stdout


def ask(folder: Folder, *args: str) -> str | None:
    """A one-line answer, or None if git has none."""
    done = call(folder, *args)
    return None if done.returncode else os.fsdecode(done.stdout).strip()


def paths(listing: bytes) -> list[str]:
    """The entries of a `-z` listing."""
    return os.fsdecode(listing).split("\0")[:-1]


def commit(folder: Folder, ref: str = "HEAD") -> str | None:
    return ask(folder, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def is_shallow(folder: Folder) -> bool:
    return ask(folder, "rev-parse", "--is-shallow-repository") == "true"


def is_dirty(folder: Folder) -> bool:
    return bool(ask(folder, "status", "--porcelain", "--untracked-files=normal"))


def tracked(folder: Folder) -> set[str]:
    """Every path in the index, submodules' included. Empty outside a repository."""
    return set(paths(call(folder, "ls-files", "-z", "--recurse-submodules").stdout))


def ignored(folder: Folder, candidates: Iterable[str]) -> set[str]:
    """Those of the paths that git ignores. End a folder's path with a slash."""
    listing = b"".join(b"./" + os.fsencode(path) + b"\0" for path in candidates)
    answer = call(folder, "check-ignore", "-z", "--stdin", stdin=listing).stdout if listing else b""
    return {path[2:] for path in paths(answer)}


def ignored_folders(folder: Folder) -> list[str]:
    """The outermost of those that hold nothing that git tracks."""
    listing = call(folder, "ls-files", "-zoi", "--exclude-standard", "--directory").stdout
    return [path[:-1] for path in paths(listing) if path.endswith("/")]


def default_branch(folder: Folder) -> str | None:
    names = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
    return next((name for name in names if commit(folder, name)), None)


def merge_base(folder: Folder, base: str | None) -> str:
    """Where HEAD left `base`, or the default branch. Raises Refusal with the way to mend it."""
    if not commit(folder):
        message = "this needs history, and the folder is not a git repository with a commit"
        raise Refusal(Finding("git/no-history", message, hint="run `git init` and commit"))
    base = base or default_branch(folder)
    target = commit(folder, base) if base else None
    if target and (found := ask(folder, "merge-base", target, "HEAD")):
        return found
    message = f"HEAD has no merge base with {base or 'a default branch'}"
    hint = UNSHALLOW if is_shallow(folder) else "fetch the base branch, or name it with --base REF"
    raise Refusal(Finding("git/no-merge-base", message, hint=hint))
