"""Finds the cases: files, folders, entries of lists, and the queries of Gherkin features."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.corpus import lists
from gatewright.kinds.corpus.outcomes import printable
from gatewright.model import text
from gatewright.model.canonical import sha256
from gatewright.model.findings import Finding, Location, Refusal, did_you_mean
from gatewright.workspace import globs

# Each layout, with the keys that only it takes.
LAYOUTS = {"files": (), "folders": ("holding",), "lists": ("field",), "gherkin": ("step",)}
_ENTRY_KEYS = ("input", "id", "category", "expect", "note")


class Case(NamedTuple):
    id: str
    file: str  # the case itself, or the list or feature that holds it; from the root
    category: str
    expect: str = ""  # "accept", "reject", or neither
    data: bytes | None = None  # a file is read when its turn comes; a folder has none
    line: int = 0  # of an entry or a query
    folder: bool = False

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    @property
    def name(self) -> str:
        """An entry's or a query's id within its file."""
        return self.id[len(spell(self.file)) + 2 :]


def spell(name: str) -> str:
    """An id is one printable line, whatever the file is called."""
    return printable(name, sys.maxsize)


class Corpus:
    """Iterate over it once. Files are parsed on the way, so that the sides need not wait."""

    def __init__(
        self, settings: Settings, context: Context, golden: str, elsewhere: Sequence[str]
    ) -> None:
        """`golden` names the expected files, which are never cases."""
        self.context, self.root, self.golden = context, str(context.root), golden
        self.settings = {} if elsewhere else settings
        self.expect: Mapping[str, str] = self.settings.get("expect", {})
        self.entries: dict[str, Case] = {}  # of lists and features, by id
        self.wholes: dict[str, str] = {}  # of each file and folder, only what it expects
        self.problems: list[Finding] = []
        self.orphans: list[str] = []  # expected files whose case is gone
        self.estimate = 0  # of the number of cases, from the files parsed so far
        self.categories: set[str] = set()
        self.queries: set[tuple[str, str | None]] = set()
        sources = [_elsewhere(context, *elsewhere)] if elsewhere else _sources(settings["cases"])
        self.found = [match for source in sources for match in self.search(source)]

    def __iter__(self) -> Iterator[Case]:
        total, done = sum(len(paths) for *_, paths in self.found), 0
        for source, layout, top, paths in self.found:
            for path in paths:
                category = sys.intern(source.get("category") or _category(layout, top, path))
                fresh: list[Case] = []
                try:
                    for case in getattr(self, layout)(source, path, category):
                        fresh += self.add(case)
                except Refusal as refusal:
                    self.problems += refusal.findings
                done += 1
                self.estimate = (len(self.entries) + len(self.wholes)) * total // done
                yield from fresh
        for key in ("require", "expect"):
            for name in listed(self.settings.get(key)):
                if name not in self.categories:
                    hint = did_you_mean(name, self.categories) or "add a case to it"
                    message = f"the category '{name}' has no case"
                    self.report("empty-category", message, self.context.where(key), hint)

    def __contains__(self, name: str) -> bool:
        """Whether a case with this id has been met so far."""
        return name in self.entries or name in self.wholes

    def report(self, what: str, message: str, where: Location, hint: str = "") -> None:
        self.problems.append(Finding(f"corpus/{what}", message, where, hint))

    def search(self, source: Settings) -> Iterator[tuple[Settings, str, str, list[str]]]:
        """For each of its globs: the source, its layout, the fixed part and the matches."""
        layout = next((key for key in source if key in LAYOUTS), "")
        if not layout or set(source) - {layout, "category", *LAYOUTS[layout]}:
            message = f"a source of cases cannot be made of {' and '.join(source) or 'nothing'}"
            hint = "give it one of files, folders (with holding), lists (field) and gherkin (step)"
            raise Refusal(Finding("corpus/settings", message, self.context.where("cases"), hint))
        folder = globs.escape(self.context.task.dir)
        patterns = {written: globs.rooted(written, folder) for written in listed(source[layout])}
        unwanted = [pattern for pattern in patterns.values() if pattern[0] == "!"]
        for written, pattern in patterns.items():
            if pattern[0] == "!":
                continue
            paths = self.matches(layout, pattern, unwanted)
            if not paths:
                message = f"no case matches '{written}'"
                self.report("no-cases", message, self.context.where("cases"), "mend or remove it")
            yield source, layout, globs.split(pattern)[0], paths

    def matches(self, layout: str, pattern: str, unwanted: list[str]) -> list[str]:
        paths = globs.expand(self.root, [pattern, *unwanted], folders=layout == "folders")
        if self.golden and layout != "folders":
            ending = f".{self.golden}"
            beside = globs.expand(self.root, [pattern + globs.escape(ending)])
            owners = {path.removesuffix(ending) for path in paths + beside if path.endswith(ending)}
            paths = [path for path in paths if not path.endswith(ending)]
            gone = (p for p in owners.difference(paths) if not os.path.exists(f"{self.root}/{p}"))
            self.orphans += sorted(path + ending for path in gone)
        suffixes = {"lists": lists.SUFFIXES, "gherkin": (".feature",)}.get(layout, ("",))
        return [path for path in paths if path.lower().endswith(suffixes)]

    def add(self, case: Case) -> list[Case]:
        """The case, unless it was met before."""
        self.categories.add(case.category)
        if not case.expect and case.category in self.expect:
            case = case._replace(expect=self.expect[case.category])
        if case.id not in self:
            if case.line:
                self.entries[case.id] = case
            else:
                self.wholes[case.id] = case.expect
            return [case]
        first = self.entries.get(case.id) or case._replace(expect=self.wholes[case.id])
        if (first.data, first.expect) != (case.data, case.expect):
            message = f"the case '{case.id}' differs from the one with that id at {first.location}"
            self.report("duplicate-id", message, case.location, "give each its own id")
        return []

    def read(self, path: str) -> str:
        return text.read_text(f"{self.root}/{path}", path)

    def files(self, source: Settings, path: str, category: str) -> Iterator[Case]:
        yield Case(spell(path), path, category)

    def folders(self, source: Settings, path: str, category: str) -> Iterator[Case]:
        for name in listed(source.get("holding")):
            if not os.path.exists(f"{self.root}/{path}/{name}"):
                raise _incomplete(f"this case has no '{name}'", Location(path))
        yield Case(spell(path), path, category, folder=True)

    def lists(self, source: Settings, path: str, category: str) -> Iterator[Case]:
        line = 0
        for line, entry in lists.entries(self.read(path), path):
            try:
                yield _entry(entry, source.get("field"), Location(path, line), category)
            except Refusal as refusal:
                self.problems += refusal.findings
        if not line:
            raise _incomplete("this list has no entries", Location(path))

    def gherkin(self, source: Settings, path: str, category: str) -> Iterator[Case]:
        from gatewright.readers.gherkin import scenarios

        if not (found := scenarios(self.read(path), path)):
            raise _incomplete("this feature has no scenarios", Location(path))
        for scenario in found:
            steps = [(s, s.doc_string) for s in scenario.steps if s.doc_string is not None]
            if "step" in source:
                chosen = [query for step, query in steps if step.text.startswith(source["step"])]
            elif not (chosen := [query for step, query in steps if step.kind == "Action"][:1]):
                message = "this scenario has no When step with a doc string"
                hint = "add one, or choose the steps with `step`"
                self.report("incomplete", message, Location(path, scenario.line), hint)
            for number, query in enumerate(chosen, 1):
                self.categories.add(category)
                if (key := (query, self.expect.get(category))) not in self.queries:
                    self.queries.add(key)
                    name = spell(scenario.id) + (f"/{number}" if number > 1 else "")
                    yield Case(name, path, category, "", query.encode(), scenario.line)


def _sources(written: Any) -> Sequence[Settings]:
    """Plain globs form one source, so that a `!glob` among them applies to the rest."""
    written = written if isinstance(written, list) else [written]
    plain = [source for source in written if isinstance(source, str)]
    return [{"files": plain}] * bool(plain) + [s for s in written if isinstance(s, dict)]


def _elsewhere(context: Context, layout: str, path: str) -> Settings:
    if layout not in LAYOUTS:
        message = f"the layout after --cases must be {' or '.join(LAYOUTS)}, not '{layout}'"
        raise Refusal(Finding("corpus/usage", message))
    return {layout: os.path.relpath(context.dir / path, context.dir)}


def _category(layout: str, top: str, path: str) -> str:
    """A list's name; or the first folder under the glob's fixed part, or else the parent."""
    if layout == "lists":
        return os.path.splitext(os.path.basename(path))[0]
    first, slash, _ = path[len(top) + bool(top) :].partition("/")
    return first if slash else os.path.basename(os.path.dirname(path)) or "."


def _incomplete(message: str, where: Location, hint: str = "") -> Refusal:
    return Refusal(Finding("corpus/incomplete", message, where, hint))


def _entry(entry: Any, key: str | None, where: Location, category: str) -> Case:
    if not isinstance(entry, dict):
        entry = {key or "input": entry}
    if key is None and (unknown := [name for name in entry if name not in _ENTRY_KEYS]):
        hint = did_you_mean(unknown[0], _ENTRY_KEYS) or "name the input's key with `field`"
        raise _incomplete(f"this entry has the unknown key '{spell(unknown[0])}'", where, hint)
    if (value := entry.get(key or "input")) is None:
        raise _incomplete(f"this entry has no '{key or 'input'}'", where)
    if (expect := entry.get("expect", "")) not in ("", "accept", "reject"):
        raise _incomplete("this entry's 'expect' must be accept or reject", where)
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    data = written.encode(errors="surrogatepass")
    name = entry.get("id")
    name = sha256(data)[:12] if name is None else name
    category = sys.intern(str(entry.get("category") or category))
    return Case(spell(f"{where.path}::{name}"), where.path, category, expect, data, where.line)
