"""JUnit XML, as pytest, nextest, vitest and node's test runner write it."""

import math
import os
import re
from typing import NamedTuple
from urllib.parse import unquote

from gatewright.model.text import read_bytes
from gatewright.readers import markup

MAX_BYTES = 512 << 20

# Each names a file and a line. The flag says whether the innermost frame comes last.
_FRAMES = (
    (re.compile(r"panicked at (?:'.*', )?(.+?):(\d+):\d+"), False),
    (re.compile(r"^(\S.*?\.py):(\d+):(?: |$)"), True),
    (re.compile(r'^\s*File "(.+?)", line (\d+)'), True),
    (re.compile(r"^\s*❯ (?:\S+ )?(.+?):(\d+):\d+$"), False),
    (re.compile(r"^\s*at (?:[^(]*\()?(.+?):(\d+):\d+\)?(?: \{)?$"), False),
)
_FOREIGN = re.compile(
    r"^(node:|<|/rustc/)|(^|/)(site-packages|dist-packages|node_modules|lib/python\d[\d.]*t?)/"
    r"|/\.cargo/(registry|git)/"
)
# XML forbids these, but node's runner writes a test's coloured output as it is.
_CONTROLS = re.compile(rb"\x1b\[[0-9;]*m|[\x01-\x08\x0b\x0c\x0e-\x1f]")


class Case(NamedTuple):
    """One <testcase>. Names may repeat: pytest adds a second case for an error in teardown."""

    suite: str  # nested suites are joined by " > "
    classname: str
    name: str
    status: str  # "passed", "failed" or "skipped"
    file: str = ""  # as the runner spelled it: absolute, or relative to where it ran
    line: int = 0
    message: str = ""
    detail: str = ""
    seconds: float = 0.0


def read(path: str | os.PathLike[str], shown: str) -> list[Case]:
    """The report's cases, in order. Raises Refusal, naming the file as `shown`."""
    reader = _Reader()
    data = _CONTROLS.sub(b"", read_bytes(path, shown, MAX_BYTES))
    markup.walk(data, shown, reader.start, reader.end, reader.text)
    return reader.cases


class _Outcome(NamedTuple):
    tag: str
    attributes: dict[str, str]
    text: list[str]


class _Reader:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.open: list[str] = []
        self.suites: list[str] = []
        self.attributes: dict[str, str] = {}
        self.outcomes: list[_Outcome] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.open and tag not in ("testsuites", "testsuite"):
            raise ValueError("a JUnit report starts with <testsuites> or <testsuite>")
        if tag == "testsuite":
            self.suites.append(attributes.get("name", ""))
        elif tag == "testcase":
            if "name" not in attributes:
                raise KeyError("name")
            self.attributes, self.outcomes = attributes, []
        elif tag in ("failure", "error", "skipped") and self.open[-1] == "testcase":
            self.outcomes.append(_Outcome(tag, attributes, []))
        self.open.append(tag)

    def text(self, text: str) -> None:
        if self.outcomes and self.open[-1] == self.outcomes[-1].tag:
            self.outcomes[-1].text.append(text)

    def end(self, tag: str) -> None:
        self.open.pop()
        if tag == "testsuite":
            self.suites.pop()
        elif tag == "testcase":
            self.cases.append(_case(" > ".join(self.suites), self.attributes, self.outcomes))


def _case(suite: str, attributes: dict[str, str], outcomes: list[_Outcome]) -> Case:
    file, written = attributes.get("file", ""), attributes.get("line", "")
    # pytest counts this attribute from 0.
    line = int(written) + file.endswith(".py") if re.fullmatch("[0-9]{1,9}", written) else 0
    # node's runner lets a test that is marked todo fail.
    todo = any(o.tag == "skipped" and o.attributes.get("type") == "todo" for o in outcomes)
    failures = [] if todo else [outcome for outcome in outcomes if outcome.tag != "skipped"]
    status = "failed" if failures else "skipped" if outcomes else "passed"
    message = detail = ""
    if outcomes:
        detail = "\n".join("".join(o.text).strip("\n").rstrip() for o in failures or outcomes[:1])
        message = (failures or outcomes)[0].attributes.get("message") or detail.partition("\n")[0]
    classname = attributes.get("classname", "")
    if failures:
        file, line = _failed_at(f"{detail}\n{message}", file, classname) or (file, line)
    seconds = _seconds(attributes.get("time", ""))
    return Case(suite, classname, attributes["name"], status, file, line, message, detail, seconds)


def _seconds(written: str) -> float:
    try:
        seconds = float(written.replace(",", ""))
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) else 0.0


def _failed_at(text: str, file: str, classname: str) -> tuple[str, int] | None:
    """The innermost frame in the test's own file, or else in any file of the project."""
    lines = [line for line in text.split("\n") if len(line) < 500]
    for pattern, innermost_last in _FRAMES:
        matches = filter(None, map(pattern.search, lines[::-1] if innermost_last else lines))
        frames = [(_path(m[1]), int(m[2])) for m in matches if not _FOREIGN.search(m[1])]
        if file:
            frames = [(file, n) for path, n in frames if path.endswith(file) or file.endswith(path)]
        if frames:
            return next((frame for frame in frames if _holds(frame[0], classname)), frames[0])
    return None


def _path(written: str) -> str:
    return unquote(written[7:]) if written.startswith("file://") else written.removeprefix("./")


def _holds(path: str, classname: str) -> bool:
    """vitest's classname is the test's file, and pytest's holds its module."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return path == classname or stem in classname.split(".")
