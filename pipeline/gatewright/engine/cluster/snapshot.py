"""The caller's work tree, with its uncommitted edits and its history, as workers get it."""

import os
import re
import stat
import subprocess
import threading
from collections.abc import Iterator, Mapping
from functools import cache

from gatewright.cache import outputs
from gatewright.cache.results import Output
from gatewright.engine.cluster.depot import Depot
from gatewright.engine.cluster.messages import History, Tree
from gatewright.engine.keys import Keys
from gatewright.model.canonical import sha256
from gatewright.model.task import STATE
from gatewright.workspace import git, globs

GIT_FILES = ("shallow", "info/exclude")


class Snapshot:
    def __init__(self, keys: Keys, depot: Depot) -> None:
        """Raises Refusal or OSError."""
        self.depot, self.base, root = depot, keys.flags.base, keys.checkout.root
        top = git.ask(root, "rev-parse", "--show-toplevel")
        self.top = os.path.realpath(top or root)
        self.lead = f"{root}/"[len(self.top) + 1 :]
        history = _history(self.top, keys.checkout.places.git_folders[1]) if top else None
        self.tree = Tree(self.lead, self._files(keys, bool(top)), history)
        # Clones of one repository take turns with one copy, and so find each other's results.
        origin = git.ask(root, "config", "remote.origin.url") or f"{os.uname().nodename}:{root}"
        origin = re.sub(r"//[^/]*@", "//", origin)
        self.project = sha256(os.fsencode(f"{origin}\0{self.lead}"))[:16]
        self._packs: dict[frozenset[str], Output | None] = {}
        self._packing = threading.Lock()
        self._taken: dict[tuple[str, str], Output | None] = {}

    def _files(self, keys: Keys, in_git: bool) -> dict[str, Output]:
        checkout, lead = keys.checkout, self.lead
        tasks = [checkout.tasks[name] for name in keys.plan.order]
        paths = set(_listed(self.top, "") if in_git else globs.expand(self.top, ["**"]))
        # An ignored file goes only if the manifest names it.
        named = [globs.expand(checkout.root, inputs) for inputs in {t.inputs for t in tasks}]
        paths.update(lead + p for some in (*named, *checkout.manifest.each.values()) for p in some)
        made = {p for t in tasks for p in globs.expand(checkout.root, t.outputs, globs.only_git)}
        paths -= {lead + path for path in made if path not in checkout.tracked}
        is_real = cache(lambda folder: os.path.realpath(folder) == folder)
        files = {}
        for path in sorted(paths):
            full = f"{self.top}/{path}"
            if STATE in path.split("/") or not is_real(os.path.dirname(full)):
                continue
            if output := self.depot.describe(full):
                files[path] = output
                if stat.S_ISREG(output.mode) and path.removeprefix(lead) in made:
                    self.depot.keep(output.blob)
        return files

    def unchanged(self, path: str, output: Output) -> bool:
        """Whether an output is just what was sent. `path` is from the project's root."""
        sent = self.tree.files.get(self.lead + path)
        return sent is not None and sent[1:] == output[1:]

    def take_back(self, edits: Mapping[str, Output | None], worker: str) -> Iterator[str]:
        """Make a task's edits here, and name the files that someone else has edited first.

        Raises OSError or Unusable.
        """
        root = f"{self.top}/{self.lead}".rstrip("/")
        for path, new in edits.items():
            outputs.check(root, {}, [path], bool, ())
            now = self.depot.describe(full := f"{root}/{path}")
            sent = self.tree.files.get(self.lead + path)
            if now not in (new, self._taken.get((worker, path), sent)):
                yield path
                continue
            if now != new and now == sent and sent and stat.S_ISREG(sent.mode):
                self.depot.keep(sent.blob)  # for a worker that joins later
            if now != new and new:
                draft = f"{self.depot.received}/draft"
                outputs.stage(self.depot, new, draft)  # type: ignore[arg-type]
                outputs.place(draft, full)
            elif now != new:
                os.unlink(full)
            self._taken[worker, path] = new

    def pack(self, had: frozenset[str]) -> Output | None:
        """The git objects that a copy lacks, if it has all that `had` lead to."""
        with self._packing:
            if had not in self._packs:
                self._packs[had] = self._pack(had) if self.tree.history else None
            return self._packs[had]

    def _pack(self, had: frozenset[str]) -> Output | None:
        assert self.tree.history
        wanted = set(tips(self.tree.history.refs)) | set(self._staged(self.tree.history))
        wanted |= {base} if self.base and (base := git.commit(self.top, self.base)) else set()
        if wanted <= had:
            return None
        asked = "".join(f"{name}\n" for name in had | wanted).encode()
        answer = git.output(self.top, "cat-file", "--batch-check=%(objectname)", stdin=asked)
        here = [line for line in answer.decode().splitlines() if " " not in line]
        revisions = "".join(f"{'^' * (name in had)}{name}\n" for name in here)
        path = f"{self.depot.received}/pack{len(self._packs)}"
        options = "pack-objects --revs --stdout --delta-base-offset --missing=allow-any -q"
        with open(path, "wb") as pack:
            command, env = ["git", "-C", self.top, *options.split()], git.environment()
            subprocess.run(command, input=revisions.encode(), stdout=pack, env=env, check=True)
        return self.depot.describe(path)

    def _staged(self, history: History) -> Iterator[str]:
        """Blobs that are in the index, and perhaps in no commit."""
        done = git.call(self.top, "diff-index", "--cached", "--name-only", "-z", "HEAD")
        staged = set(done.stdout.split(b"\0"))
        for entry in history.staged.split(b"\0")[:-1]:
            about, _, path = entry.partition(b"\t")
            if (done.returncode or path in staged) and not about.startswith(b"160000"):
                yield about.split()[1].decode()


def _listed(top: str, lead: str) -> Iterator[str]:
    """What git tracks or could, in submodules and nested repositories too."""
    options = "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    for name in git.paths(git.output(f"{top}/{lead}", *options)):
        path = lead + name.rstrip("/")
        if os.path.exists(f"{top}/{path}/.git") and not os.path.islink(f"{top}/{path}"):
            yield from _listed(top, f"{path}/")
        else:
            yield path


def _history(top: str, shared: str) -> History:
    files = {}
    for name in (name for name in GIT_FILES if os.path.exists(f"{shared}/{name}")):
        with open(f"{shared}/{name}", "rb") as file:
            files[name] = file.read()
    object_format = git.ask(top, "rev-parse", "--show-object-format") or "sha1"
    return History(object_format, refs(top), git.output(top, "ls-files", "--stage", "-z"), files)


def refs(top: str) -> dict[str, str]:
    """Branches, tags and HEAD. A stash is private."""
    shown = "--format=%(refname) %(symref) %(objectname)"
    listing = git.output(top, "for-each-ref", shown, "refs/heads", "refs/remotes", "refs/tags")
    rows = (os.fsdecode(line).split(" ") for line in listing.splitlines())
    head = git.ask(top, "symbolic-ref", "-q", "HEAD") or git.commit(top) or ""
    return {name: target or value for name, target, value in rows} | {"HEAD": head}


def tips(refs: dict[str, str]) -> frozenset[str]:
    return frozenset(value for value in refs.values() if value and "/" not in value)
