"""The files that a task is keyed on without being seen to read them: its declared inputs, and for
an unobserved task the whole work tree and the programs on PATH."""

import glob
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property

import gatewright
from gatewright.engine.checkout import Checkout
from gatewright.engine.flags import cores
from gatewright.model.task import Task
from gatewright.workspace import byproducts, globs
from gatewright.workspace.byproducts import Area
from gatewright.workspace.contents import short
from gatewright.workspace.digests import Selection, by_folder, names_in
from gatewright.workspace.places import within
from gatewright.workspace.sharing import take_digests
from gatewright.workspace.stamps import SETTLED_NS, look, stamp, stamps

# What chooses or holds the real program, for a folder on PATH that has only launchers.
_BESIDE_BIN = (
    "lib/python*/*-packages",
    "lib/node_modules",
    "version",
    "versions/*/lib/python*/site-packages",
    "config.toml",
    "../.rustup/settings.toml",
    "../.rustup/update-hashes",
    ".package-lock.json",
)


@cache
def _places(path: str, gate: bool) -> list[str]:
    """The folders and files that decide what the programs on a PATH do."""
    places = []
    for entry in filter(os.path.isabs, path.split(os.pathsep)):
        above = glob.escape(os.path.dirname(entry.rstrip("/")))
        places += [entry, *(p for g in _BESIDE_BIN for p in sorted(glob.glob(f"{above}/{g}")))]
    if gate:
        package = gatewright.__path__[0]
        folders = globs.expand(package, ["**"], folders=True)
        places += [package, *(f"{package}/{f}" for f in folders if "__pycache__" not in f)]
    return list(dict.fromkeys(map(os.path.realpath, places)))


class Scan:
    """The names in the work tree at one moment."""

    def __init__(self, checkout: Checkout) -> None:
        began = time.monotonic()
        self.checkout = checkout
        self.sources: list[str] = []
        self.incidental: list[str] = []  # tools' notes, and what cargo built
        self.links: list[str] = []
        self.bare: list[str] = []  # folders with nothing in them that counts
        stack = [("", Area.PLAIN)]
        while stack:
            stack += self._enter(*stack.pop())
        self.ended = time.monotonic()
        self.cost = self.ended - began

    def _enter(self, lead: str, area: Area) -> list[tuple[str, Area]]:
        below, earlier = [], len(self.sources)
        with suppress(OSError), os.scandir(f"{self.checkout.root}/{lead}") as entries:
            for entry in entries:
                if (name := entry.name) == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    below.append((f"{lead}{name}/", byproducts.enter(area, entry.path)))
                elif area is Area.ARTIFACTS:
                    self.incidental += [] if byproducts.is_cargo_note(name) else [lead + name]
                elif byproducts.is_note(name):
                    self.incidental.append(lead + name)
                else:
                    self.sources.append(lead + name)
                    if entry.is_symlink():
                        self.links.append(lead + name)
        below = [(path, kind) for path, kind in below if kind is not Area.CACHE]
        if lead and area is Area.PLAIN and not below and len(self.sources) == earlier:
            self.bare.append(lead)
        return below

    @cached_property
    def stamps(self) -> dict[str, int]:
        began = time.monotonic()
        found: dict[str, int] = {}
        for folder, spec in by_folder(self.sources + self.incidental).items():
            names, lead = names_in(spec), f"{folder}/"[2:]
            statuses = self.checkout.files.statuses(folder, names)
            found.update(zip([lead + name for name in names], stamps(statuses), strict=True))
        self.ended = time.monotonic()
        self.cost += self.ended - began
        return found


class Tree:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.root = checkout, checkout.root
        self._scan: Scan | None = None
        self._inputs: dict[object, Selection] = {}  # until something runs
        self._expansions: dict[object, tuple[Selection, list[str], list[int]]] = {}
        # These follow the scan, which is too dear to repeat after every task of a large tree.
        self._everything: dict[object, Selection] = {}
        self._digests: dict[int, str | None] = {}
        self._programs: dict[object, str] = {}
        self._described: dict[str, tuple[int, str]] = {}

    @property
    def scanned(self) -> bool:
        return self._scan is not None

    def forget(self) -> None:
        self._inputs.clear()

    def scan(self, afresh: bool = False) -> Scan:
        if afresh or self._scan is None:
            self._scan = Scan(self.checkout)
            for memo in (self._everything, self._digests, self._programs):
                memo.clear()
            self.__dict__.pop("_unmade", None)
        return self._scan

    def digest(self, selection: Selection) -> str:
        if id(selection) not in self._digests:
            return self.checkout.files.digest(selection)
        if not (known := self._digests[id(selection)]):
            take_digests(self.checkout.files, [selection], cores())
            known = self._digests[id(selection)] = self.checkout.files.digest(selection)
        return known

    def inputs(self, task: Task) -> Selection:
        own = [pattern for pattern in task.outputs if pattern[0] != "!"]
        prefixes = [globs.split(pattern)[0] for pattern in task.inputs]
        # Most tasks' outputs lie apart from their inputs, and such tasks can share one expansion.
        own = [g for g in own if any(not p or within(globs.split(g)[0], p) for p in prefixes)]
        patterns = (*task.inputs, *(f"!{pattern}" for pattern in (*task.unimportant, *own)))
        if patterns not in self._inputs:
            self._inputs[patterns] = self._expand(patterns)
        return self._inputs[patterns]

    def _expand(self, patterns: tuple[str, ...]) -> Selection:
        selection, places, times = self._expansions.get(patterns, ({}, [], []))
        if places and times == [look(place).st_ctime_ns for place in places]:
            return selection
        settled, trail = time.time_ns() - SETTLED_NS, globs.Trail(set(), [], [])
        paths = globs.expand(self.root, patterns, trail=trail)
        if notes := byproducts.notes_among([path.rpartition("/")[2] for path in paths]):
            paths = [path for path in paths if path.rpartition("/")[2] not in notes]
        # An empty folder counts where anything in it would.
        empty = [place[len(self.root) + 1 :] for place in trail.empty]
        paths += self._unclaimed(list(filter(globs.matcher(patterns), empty)))
        selection = self._with_targets(paths, trail.links.intersection(paths), True)
        times = [look(place).st_ctime_ns for place in trail.places]
        if not trail.links and max(times, default=0) < settled:
            self._expansions[patterns] = selection, trail.places, times
        return selection

    def everything(self, task: Task) -> Selection:
        scan, (unmade, tracked_outputs) = self.scan(), self._unmade
        own = globs.matcher(task.outputs)
        key = task.unimportant, tuple(path for path in tracked_outputs if own(path))
        if key not in self._everything:
            paths = unmade - set(key[1])
            if task.unimportant:
                unimportant = globs.matcher(task.unimportant)
                paths = {path for path in paths if not unimportant(path)}
            selection = self._with_targets(paths, paths.intersection(scan.links), False)
            self._everything[key], self._digests[id(selection)] = selection, None
        return self._everything[key]

    @cached_property
    def _unmade(self) -> tuple[set[str], list[str]]:
        """The files that no task made; and the outputs that git tracks, which count as sources."""
        checkout, scan = self.checkout, self.scan()
        paths = sorted(scan.sources + self._unclaimed(scan.bare))
        made = {p for task in checkout.tasks.values() for p in globs.among(paths, task.outputs)}
        tracked = sorted(made & checkout.tracked) if made else []
        # A product counts again as soon as it is not as its task left it.
        left = [item for products in checkout.products.values() for item in products.items()]
        intact = {path for path, state in left if checkout.files.state_of(path) == state}
        return set(paths) - (made - set(tracked)) - checkout.ignored(intact), tracked

    def _unclaimed(self, folders: list[str]) -> list[str]:
        """Those of some empty folders that are not there for tasks' products, without the slash."""
        paths = (path[:-1] for path in set(folders) - self.checkout.ignored(folders))
        return [path for path in paths if f"./{path}" not in self.checkout.files.may_hide]

    def _with_targets(self, paths: Iterable[str], links: set[str], inside: bool) -> Selection:
        """The paths, and what their links lead to: outside the repository, or `inside` it too."""
        selection, extra = by_folder(paths), set()
        stack, visited = [f"{self.root}/{link}" for link in links], set()
        while stack:
            target = os.path.realpath(stack.pop())
            known = target in visited or (not inside and within(target, self.root))
            if known or within(self.root, target):
                continue
            visited.add(target)
            met = globs.Trail(set(), [], [])
            below = globs.expand(target, ["**"], trail=met)
            extra.update([f"{target}/{path}" for path in below] or [target])
            stack += [f"{target}/{link}" for link in met.links]
        for path in sorted(extra):
            folder = self.checkout.places.name(os.path.dirname(path))
            selection[folder] = "\0".join(
                filter(None, [selection.get(folder), path.split("/")[-1]])
            )
        return selection

    def programs(self, path: str, gate: bool) -> str:
        """Those in the repository count by their contents. The machine's count by their stamps,
        because reading all of /usr/bin takes seconds."""
        if (path, gate) not in self._programs:
            words = map(self._place, _places(path, gate))
            self._programs[path, gate] = short("".join(words))
        return self._programs[path, gate]

    def _place(self, place: str) -> str:
        """Within one run, a folder of the machine's is looked at again only if its names change."""
        changed, known = look(f"{place}/.").st_ctime_ns, self._described.get(place)
        if not (changed and known and known[0] == changed) or within(place, self.root):
            known = self._described[place] = changed, short("\0".join(self._describe(place)))
        return known[1]

    def _describe(self, place: str) -> Iterable[str]:
        try:
            paths = [f"{place}/{name}" for name in sorted(os.listdir(place))]
        except OSError:
            paths = [place]
        inside = within(place, self.root)
        for path in paths:
            with suppress(OSError):
                if inside and within(real := os.path.realpath(path), self.root):
                    state = self.checkout.files.state_of(real[len(self.root) + 1 :] or ".")
                else:
                    state = str(stamp(os.stat(path)))
                if not path.endswith("/__pycache__"):
                    yield f"{path.rpartition('/')[2]} {state}"
