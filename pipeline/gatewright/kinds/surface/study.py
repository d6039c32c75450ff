"""What one run knows: the ledger, and the items that the source really has."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gatewright
from gatewright.kinds.context import Context, Settings
from gatewright.model import contracts
from gatewright.model.canonical import digest, sha256
from gatewright.model.findings import Finding, Refusal
from gatewright.readers import symbols
from gatewright.readers.symbols.model import Gap, Item, Reader
from gatewright.readers.symbols.sources import Sources

if TYPE_CHECKING:
    from gatewright.model.document import Document

CONTRACT = "ledgers/surface"
UNCLASSIFIED = "unclassified"
TESTED = "release-tested"
_CLASSES = {TESTED: ["tests"]} | {
    name: ["reason"]
    for name in ("internal-helper", "designed-only", "compatibility", "introspection")
}

Entry = dict[str, Any]


class Study:
    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings, self.context = settings, context
        self.path = context.path(settings["ledger"])
        self.shown = context.show(self.path)
        memo = context.cache / digest([context.task.name, dict(settings)])[:32]
        self.sources = Sources(str(context.root), memo, _version())
        self.gaps: list[Gap] = []
        self.faults: list[Finding] = []  # that leave the inventory usable
        self.languages: dict[str, str] = {}  # of each item that is not a registry's value
        self._readers: dict[str, Reader] = {}

    @cached_property
    def ledger(self) -> dict[str, Any]:
        """Valid against its contract. A ledger that does not exist yet is empty."""
        if not self.path.exists():
            return {}
        key = "ledger", self.shown, self.ledger_digest
        data, repeats = self.sources.memo(key, self._validated)
        self.faults += [repeat._replace(code="surface/duplicate") for repeat in repeats]
        return data

    def _validated(self) -> tuple[dict[str, Any], list[Finding]]:
        """Repeated keys leave the data usable, so they are reported along with everything else."""
        if faults := contracts.violations(contracts.contract(CONTRACT), self.document):
            raise Refusal(*self.document.duplicates, *faults)
        return self.document.data, self.document.duplicates

    @cached_property
    def ledger_digest(self) -> str:
        return sha256(self.context.read_bytes(self.path)) if self.path.exists() else ""

    @cached_property
    def document(self) -> "Document":
        """Slow, and needed only to validate a new ledger or to place a finding in it."""
        from gatewright.model.document import parse

        return parse(self.context.read_text(self.path) if self.path.exists() else "", self.shown)

    def finding(
        self, keys: tuple[str | int, ...], code: str, message: str, hint: str = ""
    ) -> Finding:
        return self.document.finding(keys, code, message, hint)

    def class_of(self, name: str) -> str:
        return str(self.entries.get(name, {}).get("class", UNCLASSIFIED))

    @property
    def entries(self) -> dict[str, Entry]:
        return self.ledger.get("items") or {}

    @cached_property
    def classes(self) -> dict[str, list[str]]:
        """What each class needs."""
        own = {name: entry["needs"] for name, entry in self.ledger.get("classes", {}).items()}
        return _CLASSES | {name: [n] if isinstance(n, str) else n for name, n in own.items()}

    def reader(self, language: str) -> Reader:
        if language not in self._readers:
            written = self.settings.get(language)
            library = str(self.context.path(written)) if written else None
            self._readers[language] = symbols.reader(language, self.sources, library)
        return self._readers[language]

    @cached_property
    def items(self) -> dict[str, Item]:
        """By id, sorted. Raises Refusal if any could be missing."""
        found: dict[str, Item] = {}
        faults: list[Finding] = []
        registries = self.ledger.get("registries", {})
        parts = [(name, True) for name in symbols.LANGUAGES if name in self.settings]
        for name, is_language in parts + [(name, False) for name in registries]:
            try:
                items = self._code(name) if is_language else self._registry(name)
            except Refusal as refusal:
                faults += refusal.findings
                continue
            for item in items:
                if (other := found.setdefault(item.id, item)) is not item:
                    message = f"the id {item.id} is taken by the item at {other.location}"
                    hint = "remove one, or tell them apart with a registry's `id`"
                    self.faults.append(Finding("surface/duplicate", message, item.location, hint))
        if faults:
            raise Refusal(*faults)
        return dict(sorted(found.items()))

    def _code(self, language: str) -> list[Item]:
        written = self.settings[language]
        if not self.context.path(written).exists():
            message = f"{written} does not exist"
            raise Refusal(Finding("surface/no-library", message, self.context.where(language)))
        survey = self.reader(language).survey()
        self.gaps += survey.gaps
        self.languages |= dict.fromkeys((item.id for item in survey.items), language)
        return survey.items

    def _registry(self, name: str) -> list[Item]:
        from gatewright.kinds.surface import registries

        return registries.items(self, name)


@contextmanager
def studying(settings: Settings, context: Context) -> Iterator[Study]:
    study = Study(settings, context)
    # Outlines are many small values that all live to the end, so collecting only costs time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield study
    except RecursionError:
        message = "imports, aliases or base classes are chained too deeply to follow"
        raise Refusal(Finding("input/too-deep", message, context.where())) from None
    finally:
        study.sources.save()
        if collecting:
            gc.freeze()
            gc.enable()


def _version() -> str:
    """Changes with any code, grammar or contract that a remembered result came from."""
    import sys
    from importlib.util import find_spec

    package = Path(gatewright.__file__).parent
    paths = [str(contracts.FOLDER / f"{CONTRACT}.json"), str(package / "model/document.py")]
    for folder, inner, names in os.walk(package / "readers/symbols"):
        inner[:] = sorted(name for name in inner if name != "__pycache__")
        paths += [f"{folder}/{name}" for name in sorted(names)]
    grammars = (find_spec(f"tree_sitter_{name}") for name in ("rust", "typescript"))
    paths += [spec.origin for spec in grammars if spec and spec.origin]
    return digest([sys.version, [(s.st_size, s.st_mtime_ns) for s in map(os.stat, paths)]])
