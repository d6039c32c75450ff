"""What `lstat` says of files, and the stamps that show when one has changed."""

import os
import stat
from collections.abc import Iterable
from operator import attrgetter

MISSING = os.stat_result((0,) * 10, {"st_ctime_ns": 0, "st_mtime_ns": 0})
fields = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")
# A second write within one tick of a file system's clock leaves no trace in those fields.
SETTLED_NS = 2_000_000_000
TICK_NS = 20_000_000  # file times come from a coarser clock than ours


def stamp(status: os.stat_result) -> int:
    """Changes whenever a file does. 0 for a missing file and 1 for any folder."""
    if status is MISSING:
        return 0
    return 1 if stat.S_ISDIR(status.st_mode) else hash(fields(status))


def stamps(statuses: Iterable[os.stat_result]) -> list[int]:
    return [hash(fields(s)) if s.st_mode & stat.S_IFREG else stamp(s) for s in statuses]


def look(path: str | bytes) -> os.stat_result:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return MISSING


def look_in(folder: str, names: Iterable[str]) -> list[os.stat_result]:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return [look(f"{folder}/{name}") for name in names]
    lstat, result = os.lstat, []
    for name in names:
        try:
            result.append(lstat(name, dir_fd=descriptor))
        except OSError:
            result.append(MISSING)
    os.close(descriptor)
    return result


def entries(folder: str) -> dict[str, bool]:
    """Each name in a folder, and whether it is a folder. A missing folder has none."""
    try:
        with os.scandir(folder) as found:
            return {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
    except OSError:
        return {}
