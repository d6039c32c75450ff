"""Looks that pytest and cargo take in passing, and that no result depends on."""

import os
import stat

from gatewright.workspace.stamps import look

# Others, such as `package` and `fix`, do care what git says.
_CARGO_BUILDS = frozenset([b"bench", b"build", b"check", b"doc", b"run", b"rustc", b"test"])


class Habits:
    def __init__(self) -> None:
        # For each thread in pytest's walk: the file that it is at, and the looks that are left.
        self.walking: dict[int, tuple[str, int]] = {}

    def is_pytests_walk(self, thread: int, path: str) -> bool:
        """pytest asks of each entry that it lists whether it is a virtualenv or conda's, and then,
        at most twice, whether it is a folder. The listing has told it as much, so a README that it
        only passes is no input. A later look at the file counts."""
        if path.endswith("/pyvenv.cfg"):
            file = path.removesuffix("/pyvenv.cfg")
            if stat.S_ISREG(look(file).st_mode):
                self.walking[thread] = file, 0
                return True
        if thread not in self.walking:
            return False
        file, left = self.walking.pop(thread)
        if path == f"{file}/conda-meta/history":
            self.walking[thread] = file, 2
        elif path == file and left:
            self.walking[thread] = file, left - 1
        return thread in self.walking


def is_cargos_build(thread: int) -> bool:
    """cargo asks git for a package's files, only to know when to run its build script again."""
    if os.path.basename(os.readlink(f"/proc/{thread}/exe")) != "cargo":
        return False
    with open(f"/proc/{thread}/cmdline", "rb") as file:
        words = file.read().split(b"\0")[1:]
    return next((word for word in words if word[:1] not in (b"-", b"+")), b"") in _CARGO_BUILDS
