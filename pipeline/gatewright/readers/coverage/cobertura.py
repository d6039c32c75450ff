"""Cobertura XML."""

import re

from gatewright.readers import markup
from gatewright.readers.coverage.counts import Counts, Function, Report, hits

_CONDITIONS = re.compile(r"\((\d{1,4})/(\d{1,4})\)")


def parse(data: bytes, shown: str) -> Report:
    reader = _Reader()
    markup.walk(data, shown, reader.start, reader.end, reader.text)
    return Report("cobertura", reader.files, tuple(folder.strip() for folder in reader.folders))


class _Reader:
    def __init__(self) -> None:
        self.files: list[tuple[str, Counts]] = []
        self.folders: list[str] = []
        self.tag = ""
        self.counts: Counts | None = None
        self.functions: list[Function] = []
        self.in_method = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.tag and tag != "coverage":
            raise ValueError("a Cobertura report starts with <coverage>")
        self.tag = tag
        if tag == "line":
            self.line(int(attributes["number"]), hits(attributes["hits"]), attributes)
        elif tag == "class":
            self.counts, self.functions = Counts(), []
            self.files.append((attributes["filename"], self.counts))
        elif tag == "method":
            self.in_method = True
            self.functions.append(Function(0, attributes["name"], 0))
        elif tag == "source":
            self.folders.append("")

    def line(self, number: int, count: int, attributes: dict[str, str]) -> None:
        if not self.counts:
            raise ValueError("it is outside any <class>")
        if self.in_method:
            line, name, calls = self.functions[-1]
            self.functions[-1] = Function(line or number, name, max(calls, count))
            return
        self.counts.lines[number] = self.counts.lines.get(number, 0) + count
        if conditions := _CONDITIONS.search(attributes.get("condition-coverage", "")):
            # The format says how many were taken, and not which.
            taken, total = int(conditions[1]), int(conditions[2])
            self.counts.branches[number] = {str(arm): int(arm < taken) for arm in range(total)}

    def text(self, text: str) -> None:
        if self.tag == "source":
            self.folders[-1] += text

    def end(self, tag: str) -> None:
        if tag == "method":
            self.in_method = False
        elif tag == "class" and self.counts:
            self.counts.define(self.files[-1][0], self.functions)
            self.counts, self.in_method = None, False
