"""Cobertura XML."""

import json
import re
import string
from functools import cache
from itertools import accumulate, repeat

from gatewright.readers import markup
from gatewright.readers.coverage.counts import Counts, Function, Measured, Report, hits

_CONDITIONS = re.compile(r"\((\d{1,4})/(\d{1,4})\)")

# Nearly all of a large report is lists of lines like these. Each is taken out and read whole,
# which is several times as fast as an element at a time.
_PLAIN = re.compile(
    rb'<lines>((?:\s*+<line number="[1-9][0-9]{0,8}+" hits="(?:0|[1-9][0-9]{0,19}+)"'
    rb'(?:/>| branch="[a-z]++"(?: [a-z-]++="[^"<>&]*+")*+/>)){2,}+)'
)
_BRANCHING = re.compile(rb' branch="[^>(]*+(?:\((\d{1,4})/(\d{1,4})\))?[^>]*+>')
_NOT_NUMBERS = (string.ascii_letters + string.whitespace + "</=>").encode()


def parse(data: bytes, shown: str) -> Report:
    reader = _Reader()

    def set_aside(match: "re.Match[bytes]") -> bytes:
        reader.lists[str(match.start())] = match[1]
        return b'<lines plain="%d">' % match.start() + b"\n" * match[1].count(b"\n")

    markup.walk(_PLAIN.sub(set_aside, data), shown, reader.start, reader.end, reader.text)
    files = [(path, Measured.of(counts)) for path, counts in reader.files]
    return Report("cobertura", files, tuple(folder.strip() for folder in reader.folders))


@cache
def _arms(taken: str | bytes, total: str | bytes) -> dict[str, int]:
    """The format says how many were taken, and not which."""
    return {str(arm): int(arm < int(taken)) for arm in range(int(total))}


class _Reader:
    def __init__(self) -> None:
        self.files: list[tuple[str, Counts]] = []
        self.folders: list[str] = []
        self.lists: dict[str, bytes] = {}
        self.tag = ""
        self.counts: Counts | None = None
        self.functions: list[Function] = []
        self.in_method = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.tag and tag != "coverage":
            raise ValueError("a Cobertura report starts with <coverage>")
        self.tag = tag
        if tag == "line":
            number = int(attributes["number"])
            counts = self.lines([number], [hits(attributes["hits"])])
            if conditions := _CONDITIONS.search(attributes.get("condition-coverage", "")):
                counts.branches[number] = _arms(conditions[1], conditions[2])
        elif tag == "lines" and "plain" in attributes:
            self.plain(self.lists[attributes["plain"]])
        elif tag == "class":
            self.counts, self.functions = Counts(), []
            self.files.append((attributes["filename"], self.counts))
        elif tag == "method":
            self.in_method = True
            self.functions.append(Function(0, attributes["name"], 0))
        elif tag == "source":
            self.folders.append("")

    def plain(self, elements: bytes) -> None:
        # Threes: the lines up to one with branches, then how many of how many it took.
        pieces = _BRANCHING.split(elements)
        quoted = b"".join(pieces[::3]).translate(None, _NOT_NUMBERS)
        numbers = json.loads(b"[%s]" % quoted[1:-1].replace(b'""', b","))
        branches = self.lines(numbers[::2], numbers[1::2]).branches
        ends = accumulate(map(bytes.count, pieces[::3], repeat(b"<")))
        for end, taken, total in zip(ends, pieces[1::3], pieces[2::3], strict=False):
            if total:
                branches[numbers[2 * end - 2]] = _arms(taken, total)

    def lines(self, numbers: list[int], runs: list[int]) -> Counts:
        """Returns where their branches go. A method's lines only repeat those of its class."""
        if not self.counts:
            raise ValueError("it is outside any <class>")
        if self.in_method:
            line, name, calls = self.functions[-1]
            self.functions[-1] = Function(line or numbers[0], name, max(calls, *runs))
            return Counts()
        found = dict(zip(numbers, runs, strict=True))
        if not self.counts.lines and len(found) == len(numbers):
            self.counts.lines = found
        else:
            for number, count in zip(numbers, runs, strict=True):
                self.counts.lines[number] = self.counts.lines.get(number, 0) + count
        return self.counts

    def text(self, text: str) -> None:
        if self.tag == "source":
            self.folders[-1] += text

    def end(self, tag: str) -> None:
        if tag == "method":
            self.in_method = False
        elif tag == "class" and self.counts:
            self.counts.define(self.files[-1][0], self.functions)
            self.counts, self.in_method = None, False
