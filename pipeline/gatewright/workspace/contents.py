"""The state of one path: absent, a folder, a link's target, or a file's mode and contents."""

import os
import stat
from collections.abc import Callable
from hashlib import file_digest, sha256

from gatewright.workspace import byproducts
from gatewright.workspace.byproducts import Area

Portable = Callable[[bytes], bytes]  # takes out of a small file what must not count

_ABSENT, _FOLDER = "", "folder"
_SMALL = 1 << 20
_USER, _READ = os.geteuid(), os.O_RDONLY | os.O_NONBLOCK
# In a new clone, each first read would also write an access time. Only the owner may decline.
_READ_OWN = _READ | getattr(os, "O_NOATIME", 0)


def short(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


def state(portable: Portable, path: str, status: os.stat_result) -> str:
    mode = status.st_mode
    if path.endswith("/.git"):  # a file in a worktree, and a folder in a clone
        return _FOLDER if mode else _ABSENT
    if stat.S_ISREG(mode):
        return file_state(portable, path, status, None)
    if stat.S_ISLNK(mode):
        try:
            return "l" + short(os.fsdecode(portable(os.fsencode(os.readlink(path)))))
        except OSError as error:
            return f"error {error.errno}"
    if stat.S_ISDIR(mode):
        return _FOLDER if byproducts.enter(Area.PLAIN, path) is Area.PLAIN else _ABSENT
    return "special" if mode else _ABSENT


def file_state(portable: Portable, path: str, status: os.stat_result, folder: int | None) -> str:
    """`path` is relative to the open `folder`, if there is one."""
    try:
        file = os.open(path, _READ_OWN if status.st_uid == _USER else _READ, dir_fd=folder)
        try:
            if status.st_size <= _SMALL:
                digest = sha256(portable(os.read(file, status.st_size + 1)))
            else:
                with open(file, "rb", closefd=False) as stream:
                    digest = file_digest(stream, "sha256")
            if os.fstat(file).st_ctime_ns != status.st_ctime_ns:
                return os.urandom(16).hex()  # it moved as it was read, so it matches nothing
        finally:
            os.close(file)
    except OSError as error:
        return f"error {error.errno}"
    return ("x" if status.st_mode & 0o100 else "f") + digest.hexdigest()[:32]
