"""Cobertura XML. Each class is rewritten as an LCOV record, which is how it is handed on too."""

import re
import string
from functools import cache

from gatewright.readers import markup
from gatewright.readers.coverage import lcov
from gatewright.readers.coverage.counts import Function, Measured, Report, hits

_CONDITIONS = re.compile(rb"\((\d{1,4})/(\d{1,4})\)")

# Nearly all of a large report is lists of lines like these. Each is taken out and read whole,
# which is several times as fast as an element at a time.
_PLAIN = re.compile(
    rb'<lines>((?:\s*+<line number="[1-9][0-9]{0,8}+" hits="(?:0|[1-9][0-9]{0,19}+)"'
    rb'(?:/>| branch="[a-z]++"(?: [a-z-]++="[^"<>&]*+")*+/>)){2,}+)'
)
_BRANCHING = re.compile(rb' branch="[^>(]*+(?:\((\d{1,4})/(\d{1,4})\))?[^>]*+>')
_NOT_NUMBERS = (string.ascii_letters + string.whitespace + "/=>").encode()


def parse(data: bytes, shown: str) -> Report:
    reader = _Reader()

    def set_aside(match: "re.Match[bytes]") -> bytes:
        reader.lists[str(match.start())] = match[1]
        return b'<lines plain="%d">' % match.start() + b"\n" * match[1].count(b"\n")

    markup.walk(_PLAIN.sub(set_aside, data), shown, reader.start, reader.end, reader.text)
    return Report("cobertura", reader.files, tuple(folder.strip() for folder in reader.folders))


@cache
def _arms(taken: bytes, total: bytes) -> list[bytes]:
    """The BRDA lines, to be joined by their line's number.

    The format says how many were taken, and not which. So they get a block that no tool uses, and
    are never added to another format's.
    """
    ends = (b",9999,%d,%d\n" % (arm, arm < int(taken)) for arm in range(int(total)))
    return b"".join(b"BRDA:#" + end for end in ends).split(b"#")


class _Reader:
    def __init__(self) -> None:
        self.files: list[tuple[str, Measured]] = []
        self.folders: list[str] = []
        self.lists: dict[str, bytes] = {}
        self.tag = ""
        self.path: str | None = None  # of the class that is open
        self.functions: list[Function] = []
        self.branches: list[bytes] = []
        self.lines: list[bytes] = []
        self.in_method = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.tag and tag != "coverage":
            raise ValueError("a Cobertura report starts with <coverage>")
        self.tag = tag
        if tag == "line":
            number = b"%d" % int(attributes["number"])
            found = _CONDITIONS.search(attributes.get("condition-coverage", "").encode())
            arms = [number.join(_arms(*found.groups()))] if found else []
            self.add(b"DA:%s,%d\n" % (number, hits(attributes["hits"])), arms)
        elif tag == "lines" and "plain" in attributes:
            self.plain(self.lists.pop(attributes["plain"]))
        elif tag == "class":
            self.path, self.functions, self.branches, self.lines = (
                attributes["filename"],
                [],
                [],
                [],
            )
        elif tag == "method":
            self.in_method = True
            self.functions.append(Function(0, " ".join(attributes["name"].split()), 0))
        elif tag == "source":
            self.folders.append("")

    def plain(self, elements: bytes) -> None:
        # Threes: the lines up to one with branches, then how many of how many it took.
        pieces = _BRANCHING.split(elements)
        arms = [
            run.rsplit(b'"', 4)[1].join(_arms(taken, total))
            for run, taken, total in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False)
            if total
        ]
        quoted = b"".join(pieces[::3]).translate(None, _NOT_NUMBERS)  # <"1""0"<"2""5"
        self.add(b"DA:%s\n" % quoted[2:-1].replace(b'""', b",").replace(b'"<"', b"\nDA:"), arms)

    def add(self, lines: bytes, arms: list[bytes]) -> None:
        """A method's lines only repeat those of its class."""
        if self.path is None:
            raise ValueError("it is outside any <class>")
        if self.in_method:
            line, name, calls = self.functions[-1]
            numbers = lcov.numbers(lines.decode())
            self.functions[-1] = Function(line or numbers[0], name, max(calls, *numbers[1::2]))
        else:
            self.lines.append(lines)
            self.branches += arms

    def text(self, text: str) -> None:
        if self.tag == "source":
            self.folders[-1] += text

    def end(self, tag: str) -> None:
        if tag == "method":
            self.in_method = False
        elif tag == "class" and self.path is not None:
            entries = lcov.declared(self.functions) + b"".join(self.branches + self.lines).decode()
            self.files.append((self.path, lcov.measured(self.path, entries)))
            self.path, self.in_method = None, False
