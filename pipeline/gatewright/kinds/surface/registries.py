"""Closed sets of values, which are classified like functions."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from gatewright.kinds.surface.study import Study
from gatewright.model.findings import Location, Refusal
from gatewright.readers.symbols import constants
from gatewright.readers.symbols.model import Item
from gatewright.readers.syntax import language_of

_FIELD = re.compile(r"\{(\w+)(:lower)?\}")

Found = Iterator[tuple[dict[str, str], Location]]  # a value under "value", and any other groups


def items(study: Study, name: str) -> list[Item]:
    """Raises Refusal if the registry cannot be read. A wrong count is one of the study's faults."""
    registry = _Registry(study, name)
    settings = registry.settings
    origins = [key for key in ("enum", "table", "pattern", "command", "values") if key in settings]
    if len(origins) != 1:
        registry.refuse("", "needs exactly one of enum, table, pattern, command and values")
    origin = origins[0]
    read = {"pattern": registry.matches, "command": registry.printed, "values": registry.declared}
    values = read[origin]() if origin in read else registry.constant(origin)
    found = [Item(registry.id(groups), where) for groups, where in values]
    if origin == "pattern":  # source may well mention a value twice
        found = list({item.id: item for item in reversed(found)}.values())
    if not found:
        registry.refuse(origin, "has no values")
    if len(found) != settings.get("count", len(found)):
        message = f"the registry '{name}' has {len(found)} values, not {settings['count']}"
        hint = "if that is intended, change `count`"
        study.faults.append(
            study.finding(("registries", name, "count"), "surface/count", message, hint)
        )
    return found


class _Registry:
    def __init__(self, study: Study, name: str) -> None:
        self.study, self.name = study, name
        self.settings: dict[str, Any] = study.ledger["registries"][name]

    def refuse(self, key: str, problem: str, detail: str = "") -> NoReturn:
        message = f"the registry '{self.name}' {problem}"
        finding = self.study.finding(("registries", self.name, key), "surface/registry", message)
        raise Refusal(finding._replace(detail=detail or finding.detail))

    def id(self, groups: dict[str, str]) -> str:
        def fill(field: re.Match[str]) -> str:
            if field[1] not in groups:
                self.refuse("id", f"has no group named '{field[1]}'")
            return groups[field[1]].lower() if field[2] else groups[field[1]]

        return _FIELD.sub(fill, self.settings.get("id", f"{self.name}.{{value}}"))

    def place(self, *keys: str | int) -> Location:
        keys, study = ("registries", self.name, *keys), self.study
        return study.sources.memo(
            (study.ledger_digest, study.shown, keys), lambda: study.document.locate(keys)
        )

    def declared(self) -> Found:
        for index, value in enumerate(self.settings["values"]):
            yield {"value": value}, self.place("values", index)

    def printed(self) -> Found:
        done = self.study.context.run(self.settings["command"], self.study.context.root)
        if not done.ok or done.truncated:
            problem = "printed too much" if done.truncated else f"ended with status {done.code}"
            self.refuse("command", f"has a command that {problem}", done.tail())
        for line in done.stdout.decode("utf-8-sig", errors="replace").splitlines():
            if line.strip():
                yield {"value": line.strip()}, self.place("command")

    def constant(self, key: str) -> Found:
        file, _, name = self.settings[key].rpartition("::")
        sources, grammar = self.study.sources, language_of(file)
        path = f"{sources.root}/{file.lstrip('/')}"
        values = sources.parsed(path, constants.members, grammar, name, key) if grammar else None
        if values is None:
            self.refuse(key, f"finds no {key} named {name} in {file}")
        for value, line in values:
            yield {"value": value}, sources.at(path, line)

    def expression(self, key: str) -> re.Pattern[str]:
        try:
            return re.compile(self.settings.get(key, r"(?s).+"), re.MULTILINE)
        except re.error as error:
            self.refuse(key, f"has a faulty regular expression: {error}")

    def matches(self) -> Found:
        within, pattern = self.expression("within"), self.expression("pattern")
        sources, files = self.study.sources, self.settings["files"]
        globs = [files] if isinstance(files, str) else files
        rooted = [re.sub(r"^(!?)/?", r"\1/", glob) for glob in globs]
        for path in map(str, self.study.context.files(rooted)):
            grammar = language_of(path)
            text = (
                sources.parsed(path, constants.uncommented, grammar)
                if grammar
                else sources.text(path)
            )
            line, counted = 1, 0
            for region in within.finditer(text):
                for match in pattern.finditer(text, region.start(), region.end()):
                    line, counted = line + text.count("\n", counted, match.start()), match.start()
                    named = {k: v for m in (region, match) for k, v in m.groupdict().items() if v}
                    value = next(filter(None, match.groups()), match[0])
                    yield {"value": value} | named, sources.at(path, line)
