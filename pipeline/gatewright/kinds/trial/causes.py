"""Failures, grouped by cause, as findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gatewright.kinds.context import Context
from gatewright.kinds.trial.options import replay
from gatewright.model.findings import Finding, Location
from gatewright.model.units import plural

NAMED = 5  # how many of a group's other cases its finding names


class Failure(NamedTuple):
    case: str  # its id, the same from run to run
    cause: str  # one line, the same for failures that one fix would probably mend
    location: Location | None = None
    detail: str = ""
    seen: str = ""  # one line for the ledger to pin, if it should pin more than the cause
    size: int = 0  # the smallest of a group stands for it

    @property
    def pinned(self) -> str:
        return self.seen or self.cause


def group(failures: Iterable[Failure]) -> list[list[Failure]]:
    """Largest group first, and smallest case first in each, in whatever order they came."""
    groups: dict[str, list[Failure]] = defaultdict(list)
    for failure in sorted(failures, key=lambda failure: (failure.size, failure.case)):
        groups[failure.cause].append(failure)
    return sorted(groups.values(), key=lambda members: (-len(members), members[0].cause))


def finding(
    context: Context,
    code: str,
    members: Sequence[Failure],
    hint: str = "",
    detail: str = "",
    seed: int | None = None,
) -> Finding:
    """One finding for a group. `detail` follows the first case's own: a shrunk input, say."""
    first, others = members[0], [failure.case for failure in members[1:]]
    lines = [f"case: {first.case}", first.detail, detail]
    lines += [f"also: {case}" for case in others[:NAMED]]
    lines += [f"and {len(others) - NAMED:,} more"] if len(others) > NAMED else []
    lines += [f"replay: {replay(context, first.case, seed)}"]
    message = first.cause + (f" ({plural(len(members), 'case')})" if others else "")
    return Finding(code, message, first.location, hint, "\n".join(filter(None, lines)))
