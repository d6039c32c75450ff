"""The side that is expected files: one beside each file or in each folder, one for each list."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.corpus import outcomes
from gatewright.kinds.corpus.cases import Case, Corpus
from gatewright.kinds.corpus.outcomes import ACCEPTED, REJECTED, VALUE, Outcome
from gatewright.model import text
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.workspace import files

_MARK = "$outcome"
_MISSING: Any = object()


class Golden:
    def __init__(self, name: str, settings: Settings, context: Context) -> None:
        self.name, self.root = name, context.root
        self.file_name: str = settings["golden"]
        self.frozen: bool = settings.get("frozen", False)
        self._tables: dict[str, dict[str, Any]] = {}  # for lists and features, by entry
        self._edited: set[str] = set()
        self._lock = threading.Lock()

    def file(self, case: Case) -> str:
        return f"{case.file}{'/' if case.folder else '.'}{self.file_name}"

    def _load(self, file: str) -> Any:
        if not os.path.lexists(f"{self.root}/{file}"):
            return _MISSING
        try:
            return outcomes.parse(text.read_text(f"{self.root}/{file}", file))
        except ValueError as error:
            message = f"this is not JSON: {getattr(error, 'msg', error)}"
            where = Location(file, getattr(error, "lineno", 0))
            raise Refusal(Finding("corpus/bad-golden", message, where)) from None

    def _table(self, file: str) -> dict[str, Any]:
        with self._lock:
            if file not in self._tables:
                table = self._load(file)
                if not isinstance(table, dict) and table is not _MISSING:
                    message = "this must be a mapping from each entry's id to its value"
                    raise Refusal(Finding("corpus/bad-golden", message, Location(file)))
                self._tables[file] = {} if table is _MISSING else table
            return self._tables[file]

    def expected(self, case: Case) -> Outcome | None:
        file = self.file(case)
        value = self._table(file).get(case.name, _MISSING) if case.line else self._load(file)
        if isinstance(value, dict) and (kind := value.get(_MARK)) in (VALUE, ACCEPTED, REJECTED):
            return Outcome(kind, value.get(VALUE))
        return None if value is _MISSING else Outcome(VALUE, value)

    def record(self, case: Case, outcome: Outcome) -> None:
        value = outcome.value
        if outcome.kind != VALUE:
            value = {_MARK: outcome.kind}
        elif isinstance(value, dict) and _MARK in value:
            value = {_MARK: VALUE, VALUE: value}
        if case.line:
            self._table(self.file(case))[case.name] = value
            self._edited.add(self.file(case))
        else:
            self._write(self.file(case), value)

    def _write(self, file: str, value: Any) -> None:
        written = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
        files.rewrite(self.root / file, written.encode(errors="backslashreplace").decode())

    def _strays(self, corpus: Corpus) -> Iterator[tuple[str, str]]:
        """Each list's expected file, with the ids in it that the list no longer has."""
        names = defaultdict(set)
        for case in corpus.entries.values():
            names[self.file(case)].add(case.name)
        for file, known in names.items():
            yield from ((file, name) for name in self._table(file) if name not in known)

    def orphans(self, corpus: Corpus) -> Iterator[Finding]:
        hint = "restore the case, or remove this"
        for file in dict.fromkeys(corpus.orphans):
            yield Finding("corpus/orphan", "this expected file has no case", Location(file), hint)
        for file, name in self._strays(corpus):
            message = f"the expected value of {outcomes.show(name)} has no case"
            yield Finding("corpus/orphan", message, Location(file), hint)

    def prune(self, corpus: Corpus) -> None:
        for file, name in list(self._strays(corpus)):
            del self._tables[file][name]
            self._edited.add(file)

    def save(self) -> None:
        for file in self._edited:
            self._write(file, dict(sorted(self._tables[file].items())))
