"""LCOV tracefiles, read and written."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import chain

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.readers.coverage.counts import (
    METRICS,
    Counts,
    Function,
    Measured,
    Report,
    Tally,
    hits,
    is_instance,
)

_END = "end_of_record\n"
_UNUSED = frozenset(["TN", "VER", "LF", "LH", "FNF", "FNH", "BRF", "BRH", "MCDC", "MCF", "MCH"])
_FUNCTION = re.compile(r"(\d+),(?:\d+,)?(.*)")

# What tools usually write. Such a record is counted whole, several times as fast as by the line.
_LINE, _COUNT = "[0-9]{1,9}+", "(?:0|[1-9][0-9]{0,19}+)"
_OTHER = (
    rf"(?:BRDA:{_LINE},[^,\n]++,[^,\n]++,(?:{_COUNT}|-)\n"
    rf"|(?:FN:{_LINE},|FNDA:{_COUNT},|(?:FN|BR|L)[FH]:).*+(?<!\s)\n)*+"
)
_PLAIN = re.compile(
    rf"(?:TN:.*\n)?SF:(.*\S)\n(({_OTHER})((?:DA:[0-9]++,[0-9]++\n)*+)({_OTHER})){_END}"
)
_AS_LIST = bytes.maketrans(b":", b",")
_ARMS = re.compile(r"\nBRDA:(.*),")
_UNTAKEN = re.compile(r"\nBRDA:.*,[-0](?=\n)")
_DECLARED = re.compile(r"\nFN:([0-9]+),(?:[0-9]+,)?(.*)")
_CALLED = re.compile(r"\nFNDA:[1-9][0-9]*,(.*)")


def parse(text: str, shown: str) -> Report:
    files: list[tuple[str, Measured]] = []
    start = 0
    while start < len(text):
        plain = _PLAIN.match(text, start)
        if plain and (file := _counted(plain, shown)):
            files.append((plain[1], file))
            start = plain.end()
            continue
        end = found + len(_END) + 1 if (found := text.find(f"\n{_END}", start)) >= 0 else len(text)
        files += [(path, Measured.of(counts)) for path, counts in _records(text, start, end, shown)]
        start = end
    return Report("lcov", files)


def measured(path: str, entries: str) -> Measured:
    """A file, from sound entries that another format's reader has made."""
    suffix = ".rs" * path.endswith(".rs")  # all that counting needs of a path, which may be odd
    [(_, file)] = parse(f"SF:file{suffix}\n{entries}{_END}", "").files
    return file._replace(record=file.record + _totals(file)) if file.record else file


def _counted(plain: "re.Match[str]", shown: str) -> Measured | None:
    """None if anything is listed twice, and so has to be added up."""
    path, record, before, run, after = plain.groups()
    try:
        lines = numbers(run)[::2]
    except ValueError:
        return None
    rest = f"\n{before}{after}"
    arms, declared, called = _ARMS.findall(rest), _DECLARED.findall(rest), _CALLED.findall(rest)
    names = {name: line if is_instance(path, name) else name for line, name in declared}
    if len(set(lines)) + len(set(arms)) + len(names) < len(lines) + len(arms) + len(declared):
        return None
    untaken = len(arms) and len(_UNTAKEN.findall(rest))
    totals = {
        "lines": Tally(len(lines) - run.count(",0\n"), len(lines)),
        "branches": Tally(len(arms) - untaken, len(arms)),
        "functions": Tally(len(set(map(names.get, called)) - {None}), len(set(names.values()))),
        "statements": Tally(),
    }
    return Measured(totals, max(lines, default=0), partial(_counts, plain, shown), record)


def _counts(plain: "re.Match[str]", shown: str) -> Counts:
    path, _, before, run, after = plain.groups()
    rest, pairs = f"SF:{path}\n{before}{after}{_END}", numbers(run)
    counts = next(_records(rest, 0, len(rest), shown))[1]
    counts.lines = dict(zip(pairs[::2], pairs[1::2], strict=True))
    return counts


def numbers(run: str) -> list[int]:
    """Of DA lines: each line's number, and then its count."""
    found: list[int] = json.loads(b"[%s]" % run[3:].encode().translate(_AS_LIST, b"DA\n"))
    return found


def _records(text: str, start: int, end: int, shown: str) -> Iterator[tuple[str, Counts]]:
    def refusal(offset: int, message: str) -> Refusal:
        where = Location(shown, text.count("\n", 0, start) + offset + 1)
        hint = "a coverage report is LCOV, Cobertura, or coverage.py's or Istanbul's JSON, in full"
        return Refusal(Finding("input/malformed", message, where, hint))

    record: _Record | None = None
    for offset, line in enumerate(text[start:end].rstrip().split("\n")):
        tag, _, value = line.strip().partition(":")
        if not tag or tag in _UNUSED or tag[0] == "#":
            continue
        try:
            if record and tag == "end_of_record":
                yield record.finish()
                record = None
            elif record:
                record.entry(tag, value)
            elif tag == "SF" and value:
                record = _Record(value)
            else:
                raise ValueError
        except (ValueError, KeyError):
            raise refusal(offset, f"LCOV cannot have {line[:80]!r} here") from None
    if record:
        raise refusal(offset, f"the report stops in the middle of {record.path}")


class _Record:
    def __init__(self, path: str) -> None:
        self.path = path
        self.counts = Counts()
        self.declared: list[tuple[int, str]] = []
        self.calls: dict[str, list[int]] = {}  # c8 repeats names, and lists their calls in order
        self.starts: dict[str, int] = {}

    def entry(self, tag: str, value: str) -> None:
        first, _, rest = value.partition(",")
        if tag == "DA":
            lines, line = self.counts.lines, int(first)
            lines[line] = lines.get(line, 0) + hits(rest.partition(",")[0])
        elif tag == "BRDA":
            label, taken = rest.rsplit(",", 1)
            arms = self.counts.branches.setdefault(int(first), {})
            arms[label] = arms.get(label, 0) + (0 if taken == "-" else hits(taken))
        elif tag == "FN" and (match := _FUNCTION.match(value)):
            self.declared.append((int(match[1]), match[2]))
        elif tag == "FNDA":
            self.calls.setdefault(rest, []).append(hits(first))
        elif tag == "FNL":
            self.starts[first] = int(rest.partition(",")[0])
        elif tag == "FNA":
            count, name = rest.split(",", 1)
            self.declared.append((self.starts[first], name))
            self.calls.setdefault(name, []).append(hits(count))
        else:
            raise ValueError

    def finish(self) -> tuple[str, Counts]:
        left, functions = Counter(name for _, name in self.declared), []
        for line, name in reversed(self.declared):
            left[name] -= 1
            calls = self.calls.get(name, [])
            functions.append(Function(line, name, sum(calls[left[name] :])))
            del calls[left[name] :]
        self.counts.define(self.path, reversed(functions))
        return self.path, self.counts


def render(files: Mapping[str, Measured]) -> Iterator[str]:
    """A record for each file."""
    for path, file in sorted(files.items()):
        yield f"SF:{path}\n{file.record or _entries(file.counts()) + _totals(file)}{_END}"


def _entries(counts: Counts) -> str:
    branches = [
        f"BRDA:{line},0,{arm},{taken}\n"
        for line, arms in counts.branches.items()
        for arm, taken in enumerate(arms.values())
    ]
    lines = "DA:%d,%d\n" * len(counts.lines) % tuple(chain.from_iterable(counts.lines.items()))
    return declared(counts.functions.values()) + "".join(branches) + lines


def declared(functions: Collection[Function]) -> str:
    starts = [f"FN:{function.line},{function.name}\n" for function in functions]
    return "".join(starts + [f"FNDA:{function.hits},{function.name}\n" for function in functions])


def _totals(file: Measured) -> str:
    tallies = zip(("L", "BR", "FN"), map(file.totals.__getitem__, METRICS), strict=False)
    return "".join(f"{tag}F:{t.total}\n{tag}H:{t.covered}\n" for tag, t in tallies if t.total)
