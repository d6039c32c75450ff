"""Names for folders that mean the same in every clone and under every home folder.

`.` and `./src` are in the repository, `../lib` is beside it, `~/.cargo` is in the home folder,
`git:/info` is in git's own folder, `^/.cargo` is in any folder above, and `/usr` is itself.
"""

import os
import sys
from functools import cached_property


def cache_folder() -> str:
    """The user's cache. Worked out here because platformdirs takes a fifth of a no-op run."""
    if chosen := os.environ.get("GATEWRIGHT_CACHE_DIR"):
        return os.path.realpath(os.path.expanduser(chosen))
    usual = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.realpath(f"{os.environ.get('XDG_CACHE_HOME') or usual}/gatewright")


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Places:
    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.home = os.path.realpath(os.path.expanduser("~"))
        moving = {self.root: b"\0root\0", self.home: b"\0home\0"}
        by_length = sorted(moving, key=len, reverse=True)
        self._tokens = [(os.fsencode(path), moving[path]) for path in by_length if path != "/"]

    def portable(self, data: bytes) -> bytes:
        """Contents without the checkout's or home's path, as in a virtualenv's scripts."""
        for path, token in self._tokens:
            data = data.replace(path, token)
        return data

    def locate(self, folder: str) -> str:
        if folder[0] == ".":
            return f"{self.root}/{folder}"
        if folder[0] == "~":
            return self.home + folder[1:]
        return self.git_folders[1] + folder[4:] if folder[0] == "g" else folder

    def name(self, folder: str) -> str:
        """The portable name of a real, absolute folder."""
        if within(folder, self.root):
            return "." + folder[len(self.root) :]
        if self.home != "/" and within(folder, self.home):
            return "~" + folder[len(self.home) :]
        return folder

    @cached_property
    def ancestors(self) -> list[str]:
        """Nearest first."""
        parts = self.root.split("/")
        return ["/".join(parts[:end]) or "/" for end in range(len(parts) - 1, 0, -1)]

    @cached_property
    def git_folders(self) -> tuple[str, str]:
        """This work tree's own git folder, and the one that worktrees share."""
        for folder in (self.root, *self.ancestors):
            if os.path.isdir(f"{folder}/.git"):
                return (os.path.realpath(f"{folder}/.git"),) * 2
            if os.path.exists(f"{folder}/.git"):
                from gatewright.workspace import git

                answer = git.ask(self.root, "rev-parse", "--git-dir", "--git-common-dir")
                own, shared = (answer or ".git\n.git").split("\n")
                return self._real(own), self._real(shared)
        return (f"{self.root}/.git",) * 2

    def _real(self, path: str) -> str:
        return os.path.realpath(os.path.join(self.root, path))


def show(folder: str, name: str = "") -> str:
    """A path in a portable folder, as people read it."""
    path = f"{folder.rstrip('/')}/{name}".removeprefix("./")
    if folder[0] == "^":
        return f"{path[2:]} in a folder above"
    return f".git/{path[5:]}" if folder[0] == "g" else path or "./"
