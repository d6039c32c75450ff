"""What one execution turned out to depend on and to leave, however that was found out."""

import marshal
from collections.abc import Mapping
from typing import NamedTuple

from gatewright.cache.results import Shape
from gatewright.workspace.digests import Files, Selection, names_in
from gatewright.workspace.stamps import stamps


class Effects(NamedTuple):
    shape: Shape
    found: dict[str, str]  # the fingerprint's parts, except those of what it needs
    products: dict[str, str]
    incidental: dict[str, str]
    changed: list[str]  # inputs that changed while it ran
    doubt: str = ""  # why it may depend on more than was seen
    notes: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()  # other files of the repository that it was seen to write


class Snapshot(NamedTuple):
    """A selection at one moment."""

    stamps: dict[str, list[int]]
    # For each folder: its spec, its digest and each name's state.
    folders: dict[str, tuple[str, str, list[str]]]

    @staticmethod
    def take(files: Files, selection: Selection) -> "Snapshot":
        taken, folders = {}, {}
        for folder, spec in selection.items():
            statuses = files.statuses(folder, names_in(spec))
            taken[folder] = stamps(statuses)
            folders[folder] = spec, *files.read(folder, spec, statuses)
        return Snapshot(taken, folders)

    @property
    def digest(self) -> str:
        return Files.combine([digest for _, digest, _ in self.folders.values()])

    def summary(self) -> bytes:
        """What lets a later run on this machine say which file changed."""
        return marshal.dumps(self.folders)


def moved(files: Files, before: Snapshot, now: Mapping[str, str]) -> list[tuple[str, str]]:
    """The folder and name of each file that was added, removed or touched since `before`."""
    found = []
    for folder in before.folders.keys() | now.keys():
        old = before.folders.get(folder)
        names = names_in(now[folder]) if folder in now else []
        taken = stamps(files.statuses(folder, names))
        if not (old and old[0] == now.get(folder) and before.stamps[folder] == taken):
            was = dict(zip(names_in(old[0]), before.stamps[folder], strict=True)) if old else {}
            new = dict(zip(names, taken, strict=True))
            found += [(folder, name) for name in was | new if was.get(name) != new.get(name)]
    return sorted(found)
