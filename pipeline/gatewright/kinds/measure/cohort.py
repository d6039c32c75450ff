"""What is measured: the work tree or a cohort of commits, with lock files and ancestry."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.measure import log
from gatewright.model import text
from gatewright.model.canonical import digest, sha256
from gatewright.model.document import Document
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import STATE
from gatewright.workspace import git, globs

CONTRACT = "records/cohort"
MAIN_HISTORY = "main-history"
LOCKFILES = (
    *("Cargo.lock", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"),
    *("pnpm-lock.yaml", "package-lock.json", "yarn.lock", "bun.lock", "go.sum"),
)
FETCH = "run `git fetch origin {}`"


class Tree(NamedTuple):
    sha: str
    lane: str
    locks: dict[str, str]
    changes: str = ""  # the digest of how the work tree differs from the commit
    where: Location | None = None  # its entry in the cohort

    def to_json(self) -> dict[str, Any]:
        fields = {"sha": self.sha, "lane": self.lane, "dirty": bool(self.changes)}
        return log.present(fields | {"locks": self.locks, "changes_sha256": self.changes})


def lock_key(lockfile: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", posixpath.basename(lockfile).lower()).strip("_") + "_sha256"


def file_sha256(root: Path, commit: str, path: str) -> str | None:
    """The digest of what `git show COMMIT:PATH` prints, or None if there is no such file."""
    done = git.call(root, "cat-file", "blob", f"{commit}:./{path}")
    return None if done.returncode else sha256(done.stdout)


def records(trees: Iterable[Tree]) -> list[dict[str, str]]:
    """What a cohort's digest is taken of."""
    return [{"measured_sha": tree.sha, "lane": tree.lane, **tree.locks} for tree in trees]


def of_task(settings: Settings, context: Context) -> list[Tree]:
    if not (head := git.commit(context.root)):
        message = "a measurement is tied to a commit, and there is none"
        raise Refusal(Finding("git/no-history", message, hint="run `git init` and commit"))
    folder, lockfile = context.task.dir, settings.get("lockfile")
    if "cohort" in settings:
        document = context.document(context.path(settings["cohort"]), CONTRACT)
        return read(document, context.root, folder, lockfile)
    found = [name for name in LOCKFILES if context.path(name).is_file()]
    names = [lockfile] if lockfile else found[:1]
    locks = {lock_key(name): sha256(context.read_bytes(context.path(name))) for name in names}
    changes = {path: content_digest(context.root / path) for path in changed(context.root)}
    return [Tree(head, "work-tree", locks, digest(changes) if changes else "")]


def changed(root: Path) -> list[str]:
    """The paths that differ from HEAD. Sample logs do not count, since measuring writes them."""
    top = git.ask(root, "rev-parse", "--show-cdup") or ""
    status = git.output(root, "status", "--porcelain", "-z", "--no-renames", "-uall")
    paths = (os.path.relpath(root / top / entry[3:], root) for entry in git.paths(status))
    ours = globs.matcher([f"{log.FOLDER}/*.jsonl", STATE])
    return [path for path in paths if not ours(path)]


def content_digest(path: Path) -> str:
    if path.is_symlink():
        return os.readlink(path)
    if path.is_dir():  # a submodule
        inside = changed(path) if (path / ".git").exists() else []
        return digest([git.commit(path), {name: content_digest(path / name) for name in inside}])
    return sha256(text.read_bytes(path, path.name, 1 << 40)) if path.is_file() else ""


def read(document: Document, root: Path, folder: str, lockfile: str | None) -> list[Tree]:
    """Raises Refusal with every entry that this clone cannot vouch for."""
    shas = [entry["measured_sha"].lower() for entry in document.data]
    if not lockfile:
        at_first = (n for n in LOCKFILES if file_sha256(root, shas[0], globs.rooted(n, folder)))
        lockfile = next(at_first, None)
    trees: dict[str, Tree] = {}
    faults = []
    for index, (sha, entry) in enumerate(zip(shas, document.data, strict=True)):
        tree = Tree(sha, entry["lane"], {}, where=document.locate((index, "measured_sha")))
        if lockfile and (found := file_sha256(root, sha, globs.rooted(lockfile, folder))):
            tree.locks[lock_key(lockfile)] = found
        for what, message, hint in _faults(tree, entry, root, lockfile, sha in trees):
            faults.append(Finding(f"measure/{what}", message, tree.where, hint))
        trees[sha] = tree
    if faults:
        raise Refusal(*faults)
    return list(trees.values())


def _faults(
    tree: Tree, entry: dict[str, str], root: Path, lockfile: str | None, repeated: bool
) -> Iterator[tuple[str, str, str]]:
    short = tree.sha[:12]
    if repeated:
        yield "repeated-commit", f"{short} is listed twice", "remove one; `samples` repeats it"
    elif git.commit(root, tree.sha) != tree.sha:
        fix = git.UNSHALLOW if git.is_shallow(root) else FETCH.format(tree.sha)
        yield "unknown-commit", f"this clone has no commit {short}", fix
    elif lockfile and not tree.locks:
        yield "no-lockfile", f"{short} has no {lockfile}", "drop the commit, or set `lockfile`"
    else:
        for key in sorted(entry.keys() - {"measured_sha", "lane"}):
            if entry[key] != (actual := tree.locks.get(key, "not read")):
                yield "wrong-lockfile", f"{key} at {short} is {actual}", "mend or remove the key"


def freeze_main(root: Path, main: str | None) -> str | None:
    """The main branch's commit. A name that was given must exist, unless the clone is shallow."""
    name = main or git.default_branch(root)
    sha = git.commit(root, name) if name else None
    if main and not sha and not git.is_shallow(root):
        message = f"this clone has no branch '{main}'"
        raise Refusal(Finding("measure/no-main", message, hint="fetch it, or name another"))
    return sha


def ancestry(root: Path, sha: str, main_sha: str | None) -> dict[str, str]:
    """A yes is proof in any clone, but a no from a shallow one may only mean missing history."""
    code = (
        git.call(root, "merge-base", "--is-ancestor", sha, main_sha).returncode if main_sha else 2
    )
    answer = {"ancestor": "yes"}
    if code and git.is_shallow(root):
        answer = {"ancestor": "unknown", "fix": git.UNSHALLOW}
    elif code == 1:
        answer = {"ancestor": "no"}
    elif code:
        fix = FETCH.format(sha) if main_sha else "fetch the main branch, or name it with `main`"
        answer = {"ancestor": "unknown", "fix": fix}
    return log.present({"main_sha": main_sha}) | answer


def mislabelled(trees: Sequence[Tree], answers: Sequence[dict[str, str]]) -> Iterator[Finding]:
    for tree, answer in zip(trees, answers, strict=True):
        claim = f"{tree.sha[:12]} is labelled {MAIN_HISTORY}"
        if tree.lane == MAIN_HISTORY and answer["ancestor"] == "no":
            message = f"{claim}, but is no ancestor of main ({answer['main_sha'][:12]})"
            hint = "give it another lane; a squashed or rebased commit is not in main's history"
            yield Finding("measure/not-an-ancestor", message, tree.where, hint)
        elif tree.lane == MAIN_HISTORY and answer["ancestor"] == "unknown":
            message = f"{claim}, and its ancestry is unknown"
            yield Finding("measure/ancestry-unknown", message, tree.where, answer["fix"])
