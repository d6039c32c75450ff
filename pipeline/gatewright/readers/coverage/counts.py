"""What a report says of one file, in a form that every format can be added into."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from operator import countOf
from typing import NamedTuple, TypeVar

METRICS = ("lines", "branches", "functions", "statements")

Key = TypeVar("Key")


class Tally(NamedTuple):
    covered: int = 0
    total: int = 0

    @staticmethod
    def of(hits: Collection[int]) -> "Tally":
        return Tally(len(hits) - countOf(hits, 0), len(hits))

    @staticmethod
    def sum(tallies: Iterable["Tally"]) -> "Tally":
        return Tally(*map(sum, zip(*tallies, strict=True)))


class Function(NamedTuple):
    line: int
    name: str
    hits: int


@dataclass
class Counts:
    """How often each thing ran. No count is negative."""

    lines: dict[int, int] = field(default_factory=dict)
    branches: dict[int, dict[str, int]] = field(default_factory=dict)  # by line, then by label
    functions: dict[Hashable, Function] = field(default_factory=dict)
    statements: dict[tuple[int, ...], int] = field(default_factory=dict)  # line, then columns

    def tally(self, metric: str) -> Tally:
        if metric == "branches":
            return Tally.of(list(chain.from_iterable(map(dict.values, self.branches.values()))))
        if metric == "functions":
            return Tally.of([function.hits for function in self.functions.values()])
        return Tally.of(getattr(self, metric).values())

    def missed(self, metric: str) -> list[int]:
        """The lines on which something did not run."""
        every: dict[str, Iterable[tuple[int, int]]] = {
            "lines": self.lines.items(),
            "branches": ((n, all(arms.values())) for n, arms in self.branches.items()),
            "functions": ((each.line, each.hits) for each in self.functions.values()),
            "statements": ((at[0], hits) for at, hits in self.statements.items()),
        }
        return sorted({line for line, ran in every[metric] if not ran})

    def define(self, path: str, functions: Iterable[Function]) -> None:
        """Key functions so that two runs, or two formats, agree on which is which."""
        repeats: dict[str, int] = {}
        for function in functions:
            repeats[function.name] = repeats.get(function.name, 0) + 1
            native = is_instance(path, function.name)
            self._call(
                function.line if native else (function.name, repeats[function.name]), function
            )

    def add(self, other: "Counts") -> None:
        _add(self.lines, other.lines)
        _add(self.statements, other.statements)
        for key, function in other.functions.items():
            self._call(key, function)
        for line, arms in other.branches.items():
            # Lines may share their arms, so those are replaced and never changed.
            own = self.branches.get(line, {})
            if own.keys() == arms.keys():
                self.branches[line] = {label: own[label] + arms[label] for label in own}
            else:
                # Labels that differ cannot be paired. The better run is the most that is proven.
                self.branches[line] = max(own, arms, key=lambda each: Tally.of(each.values()))

    def without(self, lines: Collection[int]) -> "Counts":
        return Counts(
            {line: hits for line, hits in self.lines.items() if line not in lines},
            {line: arms for line, arms in self.branches.items() if line not in lines},
            {key: each for key, each in self.functions.items() if each.line not in lines},
            {at: hits for at, hits in self.statements.items() if at[0] not in lines},
        )

    def _call(self, key: Hashable, function: Function) -> None:
        known = self.functions.get(key)
        self.functions[key] = known._replace(hits=known.hits + function.hits) if known else function


def _add(into: dict[Key, int], more: dict[Key, int]) -> None:
    for key, hits in more.items():
        into[key] = into.get(key, 0) + hits


def is_instance(path: str, name: str) -> bool:
    """LLVM lists a function once for each generic instance and each binary: its line names it."""
    return path.endswith(".rs") or name.startswith("_Z")


class Measured(NamedTuple):
    """One file's totals. Most files need no more, so a reader may put off the rest."""

    totals: dict[str, Tally]  # by metric
    last_line: int
    counts: Callable[[], Counts]
    record: str = ""  # its LCOV lines, if they can be copied as they are

    @staticmethod
    def of(counts: Counts) -> "Measured":
        totals = {metric: counts.tally(metric) for metric in METRICS}
        return Measured(totals, max(counts.lines, default=0), lambda: counts)

    def has(self, metric: str) -> bool:
        return self.totals[metric].total > 0


def merged(each: list[Measured]) -> Measured:
    if len(each) == 1:
        return each[0]
    counts = each[0].counts()
    for other in each[1:]:
        counts.add(other.counts())
    return Measured.of(counts)


class Report(NamedTuple):
    format: str
    files: list[tuple[str, Measured]]  # as the report spells them; a path may repeat
    folders: tuple[str, ...] = ()  # what relative paths start from, if the report says


def hits(written: str | float) -> int:
    """A count. V8's and gcov's can come out negative or NaN, which proves nothing."""
    try:
        return max(0, int(written))
    except (ValueError, OverflowError):
        number = float(written)
        return int(number) if 0 < number < float("inf") else 0
