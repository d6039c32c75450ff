"""LCOV tracefiles, read and written."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers.coverage.counts import Counts, Function, Report, Tally, hits

# Nearly all of a large report is runs of plain DA or BRDA lines, which are taken a run at a time.
_NUMBER = "(?:[1-9][0-9]{0,19}+|0)"
_PIECE = re.compile(
    rf"((?:DA:{_NUMBER},{_NUMBER}\n)++)|((?:BRDA:{_NUMBER},[^\n,]++,[^\n,]++,(?:{_NUMBER}|-)\n)++)"
    r"|([^\n]*+)\n?"
)
_UNUSED = frozenset(["TN", "VER", "LF", "LH", "FNF", "FNH", "BRF", "BRH", "MCDC", "MCF", "MCH"])
_FUNCTION = re.compile(r"(\d+),(?:\d+,)?(.*)")


class _Record:
    def __init__(self, path: str) -> None:
        self.path = path
        self.counts = Counts()
        self.declared: list[tuple[int, str]] = []
        self.calls: dict[str, list[int]] = {}  # c8 repeats names, and lists their calls in order
        self.starts: dict[str, int] = {}

    def lines(self, run: str) -> None:
        numbers = json.loads(f"[{run[3:].replace('DA:', ',')}]")
        found = dict(zip(numbers[::2], numbers[1::2], strict=True))
        if not self.counts.lines and 2 * len(found) == len(numbers):
            self.counts.lines = found
            return
        for line, count in zip(numbers[::2], numbers[1::2], strict=True):
            self.line(line, count)

    def line(self, line: int, count: int) -> None:
        self.counts.lines[line] = self.counts.lines.get(line, 0) + count

    def branches(self, run: str) -> None:
        fields = iter(run[5:-1].replace("\nBRDA:", ",").split(","))
        for line, block, branch, taken in zip(fields, fields, fields, fields, strict=True):
            self.branch(int(line), f"{block},{branch}", 0 if taken == "-" else int(taken))

    def branch(self, line: int, label: str, taken: int) -> None:
        arms = self.counts.branches.setdefault(line, {})
        arms[label] = arms.get(label, 0) + taken

    def entry(self, tag: str, value: str) -> None:
        first, _, rest = value.partition(",")
        if tag == "FN" and (match := _FUNCTION.match(value)):
            self.declared.append((int(match[1]), match[2]))
        elif tag == "FNDA":
            self.calls.setdefault(rest, []).append(hits(first))
        elif tag == "DA":
            self.line(int(first), hits(rest.partition(",")[0]))
        elif tag == "BRDA":
            label, taken = rest.rsplit(",", 1)
            self.branch(int(first), label, 0 if taken == "-" else hits(taken))
        elif tag == "FNL":
            self.starts[first] = int(rest.partition(",")[0])
        elif tag == "FNA":
            count, name = rest.split(",", 1)
            self.declared.append((self.starts[first], name))
            self.calls.setdefault(name, []).append(hits(count))
        else:
            raise ValueError

    def finish(self) -> tuple[str, Counts]:
        calls = {name: iter(counts) for name, counts in self.calls.items()}
        functions = (
            Function(line, name, next(calls[name], 0) if name in calls else 0)
            for line, name in self.declared
        )
        self.counts.define(self.path, functions)
        return self.path, self.counts


def parse(text: str, shown: str) -> Report:
    files: list[tuple[str, Counts]] = []
    record: _Record | None = None
    for piece in _PIECE.finditer(text):
        lines, branches, other = piece.groups()
        tag, _, value = (other or "").strip().partition(":")
        try:
            if other is not None and (not tag or tag in _UNUSED or tag[0] == "#"):
                continue
            if not record:
                if tag != "SF" or not value:
                    raise ValueError
                record = _Record(value)
            elif lines:
                record.lines(lines)
            elif branches:
                record.branches(branches)
            elif tag == "end_of_record":
                files.append(record.finish())
                record = None
            else:
                record.entry(tag, value)
        except (ValueError, KeyError):
            line = piece[0].partition("\n")[0][:80]
            raise _refusal(text, piece.start(), shown, f"LCOV cannot have {line!r} here") from None
    if record:
        message = f"the report stops in the middle of {record.path}"
        raise _refusal(text, len(text) - 1, shown, message)
    return Report("lcov", files)


def _refusal(text: str, position: int, shown: str, message: str) -> Refusal:
    where = Location(shown, text.count("\n", 0, position) + 1)
    hint = "a coverage report is LCOV, Cobertura, or coverage.py's or Istanbul's JSON, in full"
    return Refusal(Finding("input/malformed", message, where, hint))


def render(files: Mapping[str, Counts]) -> Iterator[str]:
    """A record for each file, in the dialect that every version of genhtml reads."""
    for path, counts in sorted(files.items()):
        functions = counts.functions.values()
        yield f"SF:{path}\n"
        yield "".join([f"FN:{function.line},{function.name}\n" for function in functions])
        yield "".join([f"FNDA:{function.hits},{function.name}\n" for function in functions])
        yield _totals("FN", counts.tally("functions"))
        yield "".join(
            [
                f"BRDA:{line},0,{arm},{taken}\n"
                for line, arms in counts.branches.items()
                for arm, taken in enumerate(arms.values())
            ]
        )
        yield _totals("BR", counts.tally("branches"))
        yield "DA:%d,%d\n" * len(counts.lines) % tuple(chain.from_iterable(counts.lines.items()))
        yield _totals("L", counts.tally("lines"))
        yield "end_of_record\n"


def _totals(prefix: str, tally: Tally) -> str:
    return f"{prefix}F:{tally.total}\n{prefix}H:{tally.covered}\n" if tally.total else ""
