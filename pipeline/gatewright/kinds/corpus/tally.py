"""Judges each case as it ends, and keeps only counts and what went wrong."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gatewright.kinds.context import Context
from gatewright.kinds.corpus.bench import Outcomes
from gatewright.kinds.corpus.cases import Case
from gatewright.kinds.corpus.divergence import Divergence, judge
from gatewright.kinds.corpus.outcomes import ACCEPTED, REJECTED, VALUE
from gatewright.kinds.corpus.rules import Place, Rule
from gatewright.kinds.trial.causes import Failure
from gatewright.model.canonical import sha256
from gatewright.model.checks import Check, Fact, Note, Table
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import plural

# A cause quotes the texts that differ. Past this many, they are data and not kinds of fault.
_NARROW_CAUSES = 24
_COLUMNS = ("cases", "compared", "rejected", "diverged")


@dataclass
class Tally:
    rules: Place
    unused: set[Rule]
    valued: bool  # whether two of the sides give values at all
    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    problems: list[Finding] = field(default_factory=list)
    unjudged: set[str] = field(default_factory=set)  # the ledger says nothing new of these
    codes: dict[str, str] = field(default_factory=dict)  # by cause
    diverged: dict[str, Case] = field(default_factory=dict)  # by id
    _failures: list[Failure] = field(default_factory=list)
    _cells: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by case
    _broad: dict[str, str] = field(default_factory=dict)  # by cause

    def skip(self, case: Case, refusal: Refusal) -> None:
        self.unjudged.add(case.id)
        self.problems += refusal.findings

    def add(self, case: Case, outcomes: Outcomes) -> None:
        kinds = [outcome.kind for outcome in outcomes.values()]
        counts = self.counts[case.category]
        counts["cases"] += 1
        # Two nulls are no evidence: it is what two adapters give that forgot to return.
        values = sum(outcome.value is not None for outcome in outcomes.values())
        if (values if self.valued else kinds.count(VALUE) + kinds.count(ACCEPTED)) > 1:
            counts["compared"] += 1
        elif kinds.count(REJECTED) == len(kinds):
            counts["rejected"] += 1
            counts["rejected as expected"] += case.expect == "reject"
        if self.unused:
            for outcome in outcomes.values():
                self.unused -= self.rules.matching(outcome.value)
        if found := judge(outcomes, case.expect, self.rules):
            counts["diverged"] += 1
            self._keep(case, found)

    def _keep(self, case: Case, found: Divergence) -> None:
        data = case.data or b""
        seen = f"{found.seen} ({sha256(found.pin.encode() + data)[:8]})"
        self._failures.append(
            Failure(case.id, found.cause, case.location, found.detail, seen, len(data))
        )
        self.diverged[case.id], self._cells[case.id] = case, found.cells
        self._broad[found.cause] = found.broad
        self.codes[found.cause] = self.codes[found.broad] = f"corpus/{found.code}"

    def failures(self) -> list[Failure]:
        """Where one broad cause has very many narrow ones, the rare ones fall back to it."""
        sizes = Counter(failure.cause for failure in self._failures)
        narrow = defaultdict(list)
        for cause in sorted(sizes, key=lambda cause: (-sizes[cause], cause)):
            narrow[self._broad[cause]].append(cause)
        merged = {
            cause: broad
            for broad, causes in narrow.items()
            for rank, cause in enumerate(causes)
            if len(causes) > _NARROW_CAUSES and (sizes[cause] == 1 or rank >= _NARROW_CAUSES)
        }
        return [f._replace(cause=merged.get(f.cause, f.cause)) for f in self._failures]

    @property
    def totals(self) -> Counter[str]:
        return sum(self.counts.values(), Counter())

    def shortfalls(self, floor: int | str, context: Context) -> Iterator[Finding]:
        """What only a whole run can show: too little was compared, or a rule is not needed."""
        totals = self.totals
        if isinstance(floor, str):
            share = int(floor[:-1]) * (totals["cases"] - totals["rejected"]) / 100
            floor = max(math.ceil(share), totals["rejected as expected"] < totals["cases"])
        if totals["compared"] < floor:
            message = (
                f"values were compared for {totals['compared']:,} of "
                f"{plural(totals['cases'], 'case')}, and at least {floor:,} must be"
            )
            hint = "mend the side that gives no values, or set `min_compared`"
            yield Finding("corpus/too-few", message, context.where("min_compared"), hint)
        for rule in sorted(self.unused if totals["compared"] else ()):
            message = (
                f"'{rule.path}' matches {'no list' if rule.what == 'unordered' else 'nothing'}"
            )
            where = context.where("compare", rule.what)
            yield Finding("corpus/stale", message, where, "mend or remove it")

    def side_by_side(self, sides: Iterable[str], groups: list[list[Failure]]) -> Table:
        rows: list[Any] = [(g[0].cause, len(g), g[0].case, *self._cells[g[0].case]) for g in groups]
        return Table("New divergences", ("cause", "cases", "smallest", *sorted(sides)), rows)

    def summary(self, known: int) -> Iterator[Check]:
        totals = self.totals
        yield Note(
            f"{plural(totals['cases'], 'case')}: {totals['compared']:,} compared, "
            f"{totals['rejected']:,} rejected by every side, "
            f"{totals['diverged']:,} diverged ({known:,} known)"
        )
        rows: list[Any] = [
            [name, *(self.counts[name][c] for c in _COLUMNS)] for name in sorted(self.counts)
        ]
        yield Table("Cases", ("category", *_COLUMNS), rows)
        yield Fact("corpus", {column: totals[column] for column in _COLUMNS} | {"known": known})
