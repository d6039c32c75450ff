"""Sorts what a task was seen to touch into inputs, products, and things that are neither."""

import json
import os
import stat
from collections.abc import Iterator
from typing import Any

from gatewright.cache.results import Shape
from gatewright.engine import keys
from gatewright.engine.effects import Effects, Snapshot
from gatewright.engine.surroundings import Machine
from gatewright.model.task import Task
from gatewright.workspace import byproducts, globs
from gatewright.workspace.byproducts import Area, Areas
from gatewright.workspace.digests import names_in
from gatewright.workspace.places import show, within
from gatewright.workspace.stamps import MISSING, look, stamp


class Sorter:
    def __init__(self, machine: Machine, task: Task, trace: dict[str, Any]) -> None:
        self.machine, self.task, self.trace = machine, task, trace
        self.checkout, self.files = machine.checkout, machine.checkout.files
        self.root, self.areas = self.checkout.root, Areas(self.checkout.root)
        self.seen: dict[str, dict[str, int]] = trace["seen"]
        self.opened: dict[str, set[str]] = trace["opened"]
        # SQLite opens for writing even to read, as `coverage report` does.
        self.edited: dict[str, str | None] = {
            path: before
            for path, before in trace["edited"].items()
            if not (byproducts.is_coverage_data(path) and self.untouched(path))
        }
        self.is_output = globs.matcher(task.outputs)
        self.unimportant = globs.matcher(task.unimportant)
        self.also: set[str] = set()
        self.changed: list[str] = []
        self.whole = {"": False}
        # Written without regard to what was there, so what was there is no input.
        self.own: set[str] = trace["own"] | {p for p in self.edited if not self.was_opened(p)}
        self.own_names: dict[str, set[str]] = {}
        for path in self.own:
            folder, _, name = path.rpartition("/")
            self.own_names.setdefault(folder, set()).add(name)
        self.output_folders = {os.path.dirname(f"{self.root}/{glob}") for glob in task.outputs}
        for pattern in (p for p in task.outputs if p[0] != "!"):
            folder = f"{self.root}/{globs.split(pattern)[0]}".rstrip("/")
            while folder != self.root:
                folder, _, name = folder.rpartition("/")
                if self.seen.get(folder, {}).get(name, 0) in (0, 1):
                    self.own_names.setdefault(folder, set()).add(name)

    def effects(self) -> Effects:
        chosen = {folder: names for folder in self.seen if (names := self.inputs_in(folder))}
        listed = {f: rule for f in self.trace["listings"] if (rule := self.listing(f)) is not None}
        selection, origins = self.machine.above(self.seen, self.trace["listings"]), {}
        for folder in chosen.keys() | listed.keys():
            entries = ["."] * (folder in listed) + sorted(chosen.get(folder, ()))
            name = self.git_name(folder) or self.machine.places.name(folder or "/")
            selection[name], origins[name] = "\0".join(entries) + listed.get(folder, ""), folder
            if name[0] != "g" and (near := self.machine.neighbours(folder, entries)):
                relative = os.path.relpath(folder or "/", self.root)
                selection[relative] = "\0".join(near) + listed.get(folder, "")
        selection = dict(sorted(selection.items()))
        self.snapshot = Snapshot.take(self.files, selection)
        for name, folder in origins.items():
            self.verify(name, folder)
        products, incidental = self.products()
        shape, found = Shape(selection, sorted(self.also)), {keys.READS: self.snapshot.digest}
        notes = tuple(self.undeclared(chosen))
        edited = tuple(filter(None, map(self.relative, self.edited)))
        doubt = self.trace["doubt"] or next(self.read_after_moving(), "")
        return Effects(shape, found, products, incidental, self.changed, doubt, notes, edited)

    def read_after_moving(self) -> Iterator[str]:
        """What it reads in a folder that it has moved counts as its own, which these are not."""
        for target, source in self.trace["moved_in"].items():
            folder, _, name = source.rpartition("/")
            given = self.seen[folder][name] and self.areas[source] is Area.PLAIN
            if given and self.relative(source) and any(within(f, target) for f in self.opened):
                yield f"it moved the folder {self.relative(source)}, and then read in it"

    def relative(self, path: str) -> str | None:
        return path[len(self.root) + 1 :] if path.startswith(self.root + "/") else None

    def passed_over(self, folder: str) -> bool:
        """A tool's cache, or a folder that the task moved into place, or made and removed."""
        return self.made_whole(folder) or self.areas[folder] is Area.CACHE

    def made_whole(self, path: str) -> bool:
        if path not in self.whole:
            folder, _, name = path.rpartition("/")
            own = path in self.own
            gone = own and not self.seen.get(folder, {}).get(name) and look(path) is MISSING
            moved_in = own and path in self.trace["moved_in"]
            self.whole[path] = gone or moved_in or self.made_whole(folder)
        return self.whole[path]

    def git_name(self, folder: str) -> str:
        shared = self.machine.places.git_folders[1]
        return "git:" + folder[len(shared) :] if within(folder, shared) else ""

    def inputs_in(self, folder: str) -> set[str]:
        seen = self.seen[folder]
        if self.git_name(folder):
            return self.git_inputs(folder)
        if self.passed_over(folder):
            if self.areas[os.path.dirname(folder)] is Area.ARTIFACTS:
                self.also.add(keys.BUILDS)
            if (lead := self.relative(f"{folder}/")) is None or self.made_whole(folder):
                return set()
            # Whatever its folder is marked as, a file that git tracks is no tool's cache.
            names = seen.keys() - self.own_names.get(folder, ())
            return {name for name in names if lead + name in self.checkout.tracked}
        names = seen.keys() - self.own_names.get(folder, ())
        if folder in self.machine.ancestors:  # the way down to the checkout says nothing
            return {name for name in names if not within(self.root, f"{folder}/{name}")}
        lead = self.relative(f"{folder}/")
        names -= {n for n in byproducts.notes_among(names) if not self.only_read(folder, n)}
        if self.areas[folder] is Area.ARTIFACTS:
            names = {n for n in names if seen[n] not in (0, 1) and not byproducts.is_cargo_note(n)}
        if lead is None:
            return names
        may_hide = self.files.may_hide.get(f"./{lead}"[:-1], ())
        if folder in self.trace["listings"] and not names.isdisjoint(may_hide):
            names -= {name for name in self.files.hidden(f"./{lead}"[:-1]) if seen.get(name) == 1}
        if 0 in seen.values():
            names -= {name for name in names if not seen[name] and self.is_output(lead + name)}
        if self.task.unimportant:
            names = {n for n in names if not self.unimportant(lead + n + "/" * (seen[n] == 1))}
        return names

    def untouched(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return self.seen[folder][name] == stamp(look(path))

    def was_opened(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return name in self.opened.get(folder, ())

    def only_read(self, folder: str, name: str) -> bool:
        return name in self.opened.get(folder, ()) and f"{folder}/{name}" not in self.edited

    def git_inputs(self, folder: str) -> set[str]:
        """git's files differ between clones that are alike, so git is asked what they mean."""
        own, shared = self.machine.places.git_folders
        inner = f"{folder}/"[len(own if within(folder, own) else shared) + 1 :]
        names = self.seen[folder].keys() - self.own_names.get(folder, ())
        if "objects/" in inner and not inner.startswith("objects/"):
            return set()
        if inner.startswith(("info/", "hooks/", "modules/")):
            return names
        parts = {"HEAD": keys.GIT_HEAD, "index": keys.GIT_INDEX, "packed-refs": keys.GIT_REFS}
        for name, was in self.seen[folder].items():
            of_refs = inner.startswith(("refs/", "logs/", "reftable/"))
            part, path = keys.GIT_REFS if of_refs else parts.get(inner + name), f"{folder}/{name}"
            if part and (of_refs or self.was_opened(path) or path in self.own):
                self.also.add(part)
                # git refreshes its index when it only reads.
                refreshed = name == "index" and path in self.edited
                if stamp(look(path)) != was and not refreshed and not name.endswith(".lock"):
                    self.changed.append(f".git/{inner}{name}")
        return names & {"config"} if folder == shared else set()

    def listing(self, folder: str) -> str | None:
        """The end of the folder's spec; None if its listing is no input."""
        skipped = folder.rstrip("/") in self.machine.ancestors or folder == self.machine.temp
        if skipped or self.git_name(folder) or self.areas[folder] is not Area.PLAIN:
            return None
        lead = self.relative(f"{folder}/")
        if self.passed_over(folder) or (lead and self.unimportant(lead)):
            return None
        found = self.trace["listings"][folder]
        own = sorted(
            name
            for name in self.own_names.get(folder, ())
            if (name in found or look(f"{folder}/{name}") is not MISSING)
            and not self.stays(folder, name)
        )
        if lead and folder in self.output_folders and self.checkout.ignored([lead]):
            # Tasks that share a folder such as build/ would otherwise keep outdating each other.
            made = (glob for task in self.checkout.tasks.values() for glob in task.outputs)
            beside = (glob[len(lead) :] for glob in made if glob.startswith(lead))
            own = sorted({*own, *(name.partition("/")[0] for name in beside)})
        patterns = [] if lead is None else [*self.task.unimportant]
        patterns += [g for g in self.task.outputs if lead is not None and globs.split(g)[1]]
        return "/" + json.dumps([own, patterns]) if own or patterns else ""

    def stays(self, folder: str, name: str) -> bool:
        """A cache is left out of every listing, so naming it would only make shapes differ."""
        path = f"{folder}/{name}"
        return byproducts.is_note(name) or byproducts.enter(Area.PLAIN, path) is not Area.PLAIN

    def verify(self, name: str, folder: str) -> None:
        """Hold the states just taken against what the task met when it first looked."""
        spec, _, states = self.snapshot.folders[name]
        names, stamps = names_in(spec), self.snapshot.stamps[name]
        if names[0] == ".":
            self.verify_listing(name, folder)
            names, stamps, states = names[1:], stamps[1:], states[1:]
        seen = self.seen.get(folder, {})
        if stamps == list(map(seen.get, names)):
            return
        for entry, now, state in zip(names, stamps, states, strict=True):
            # A new cache counts as absent, and writing the same bytes changes nothing.
            before = self.edited.get(f"{folder}/{entry}") if seen[entry] else ""
            if not (seen[entry] == now or before == state or (now == 1 and not state)):
                self.changed.append(show(name, entry))

    def verify_listing(self, name: str, folder: str) -> None:
        spec, _, (now, *others) = self.snapshot.folders[name]
        found = self.trace["listings"][folder]
        if (
            "\0".join(sorted(found)) == now
            or (listed := self.files.listing(name, spec, found)) == now
        ):
            return
        if not self.only_ignored_came(folder, listed, now):
            self.changed.append(show(name))
        states = [listed, *others]
        self.snapshot.folders[name] = spec, self.files.join(name, spec, states), states

    def only_ignored_came(self, folder: str, listed: str, now: str) -> bool:
        """They may be by-products of a task that is still running. If so, the listing as this
        task saw it will hold again once they are known; if not, it will simply not match."""
        was, names, lead = (
            set(listed.split("\0")),
            set(now.split("\0")),
            self.relative(f"{folder}/"),
        )
        new = {f"{lead}{name}" for name in names - was}
        return lead is not None and was <= names | {""} and self.checkout.ignored(new) == new

    def products(self) -> tuple[dict[str, str], dict[str, str]]:
        paths = set(self.own) | {p for p in self.edited if byproducts.is_note(p.split("/")[-1])}
        for top in self.trace["moved_in"].keys() & self.own:
            paths.update(f"{top}/{path}" for path in globs.expand(top, ["**"], globs.only_git))
        products: dict[str, str] = {}
        incidental: dict[str, str] = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            if not (short := self.relative(path)) or self.git_name(folder) or self.is_output(short):
                continue
            area, status = self.areas[folder], look(path)
            if area is Area.CACHE or stat.S_ISDIR(status.st_mode) or self.unimportant(short):
                continue
            if status is MISSING and self.seen.get(folder, {}).get(name, 0) in (0, 1):
                continue
            if area is Area.ARTIFACTS and byproducts.is_cargo_note(name):
                continue
            slight = (
                area is Area.ARTIFACTS or byproducts.is_incidental(short) or path in self.edited
            )
            (incidental if slight else products)[short] = self.files.state_of(short, status)
        return products, incidental

    def undeclared(self, chosen: dict[str, set[str]]) -> Iterator[str]:
        """Reads outside `inputs`, which a machine that cannot observe would miss."""
        if not self.task.inputs:
            return
        tasks = self.checkout.tasks
        made = [pattern for name in self.task.waits_for for pattern in tasks[name].outputs]
        declared = globs.matcher([*self.task.inputs, *(p for p in made if p[0] != "!")])
        installed = ("/node_modules/", "/site-packages/", "/.git/")
        read = sorted(
            short
            for folder, names in chosen.items()
            if not any(mark in f"{folder}/" for mark in installed)
            for name in names.intersection(self.opened.get(folder, ()))
            if (short := self.relative(f"{folder}/{name}")) and not declared(short)
        )
        if read:
            more = f" and {len(read) - 5} more" if len(read) > 5 else ""
            yield f"it read files outside its `inputs`: {', '.join(read[:5])}{more}"
