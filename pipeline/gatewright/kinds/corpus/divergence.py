"""Holds the sides' outcomes for one case against each other, and words what is wrong."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations, takewhile
from operator import eq
from typing import NamedTuple

from gatewright.kinds.corpus.compare import ABSENT, Difference, differences
from gatewright.kinds.corpus.outcomes import (
    ANSWERS,
    CRASHED,
    REJECTED,
    TIMED_OUT,
    UNFIT,
    VALUE,
    Outcome,
    describe,
    printable,
    show,
)
from gatewright.kinds.corpus.rules import Place, spell_path
from gatewright.model.canonical import digest

_FAULTS = {
    CRASHED: ("crash", "crashed"),
    TIMED_OUT: ("timeout", "timed out"),
    UNFIT: ("unfit", "cannot be given the case"),
}
_TYPES = {
    dict: "a mapping",
    list: "a list",
    str: "text",
    int: "an integer",
    float: "a float",
    bool: "a boolean",
    type(None): "null",
    object: "nothing",
}
_TAG = re.compile(r"[^\d]{1,24}")
_QUOTED = re.compile(r"""(?<!\w)(['"`]).*?(?:(?<!\\)\1|$)""")
_NUMBERS = re.compile(r"\b(0x[0-9a-f]+|\d+)\b")


class Divergence(NamedTuple):
    code: str
    broad: str  # its cause, less messages and values
    cause: str
    detail: str
    seen: str  # what the ledger shows of it
    pin: str  # a digest of the rest that must not change
    cells: tuple[str, ...]  # what each side gave where they differ, in the order of their names


def judge(outcomes: Mapping[str, Outcome], expect: str, rules: Place) -> Divergence | None:
    """None if the sides agree, with each other and with `expect`. The reference comes first."""
    first, *others = outcomes.values()
    if first.raw and expect != "reject" and all(other.raw == first.raw for other in others):
        return None
    values = [name for name, outcome in outcomes.items() if outcome.kind == VALUE]
    unequal = {
        (a, b): found
        for a, b in combinations(values, 2)
        if (found := differences(outcomes[a].value, outcomes[b].value, rules))
    }
    rejecting = [name for name, outcome in outcomes.items() if outcome.kind == REJECTED]
    if faulty := [name for name, outcome in outcomes.items() if outcome.kind not in ANSWERS]:
        code, seen, broad, cause = _fault(outcomes, faulty)
    elif 0 < len(rejecting) < len(outcomes):
        code, seen, broad, cause = _split(outcomes, rejecting, expect)
    elif expect == ("accept" if rejecting else "reject"):
        seen = f"it must be {expect}ed, but every side {'rejects' if rejecting else 'accepts'} it"
        code, broad, cause = "expectation", seen, seen
    elif unequal:
        code, seen, broad, cause = _values(values, unequal)
    else:
        return None
    if code == "divergence" and not rejecting:
        pair, found = next(iter(unequal.items()))
        shown = dict(zip(pair, _contrast(found[0]), strict=True))
        more = f" (and {len(found) - 1:,} more)" if len(found) > 1 else ""
        lines = [f"at {spell_path(found[0].path)}{more}", *(f"  {n}: {shown[n]}" for n in pair)]
    else:
        shown = {name: describe(outcome) for name, outcome in outcomes.items()}
        lines = [f"{name}: {text}" for name, text in shown.items()]
        lines += [f"  | {line}" for name in faulty for line in outcomes[name].printed.splitlines()]
    pins = sorted((pair, spell_path(d.path), d.pin) for pair, ds in unequal.items() for d in ds)
    cells = tuple(shown.get(name, "") for name in sorted(outcomes))
    return Divergence(code, broad, cause, "\n".join(lines), seen, digest([rejecting, pins]), cells)


def _gist(message: str) -> str:
    """A message without the positions and quoted words that differ from case to case."""
    line = message.strip().partition("\n")[0][:300]
    line = _QUOTED.sub(lambda quote: "'...'" if re.search(r"\w", quote[0]) else quote[0], line)
    return printable(_NUMBERS.sub("N", line), 120)


def _fault(outcomes: Mapping[str, Outcome], faulty: list[str]) -> tuple[str, str, str, str]:
    alike = defaultdict(list)
    for name in faulty:
        how, _, message = outcomes[name].why.partition(": ")
        words = _FAULTS[outcomes[name].kind][1] + (f": {printable(how, 80)}" if how else "")
        alike[words].append((name, _gist(message)))
    broad, causes = [], []
    for words, members in alike.items():
        broad.append(f"{' and '.join(name for name, _ in members)} {words}")
        causes.append(": ".join(filter(None, [broad[-1], members[0][1]])))
    seen = "; ".join(broad)
    return _FAULTS[outcomes[faulty[0]].kind][0], seen, seen, "; ".join(causes)


def _split(
    outcomes: Mapping[str, Outcome], rejecting: list[str], expect: str
) -> tuple[str, str, str, str]:
    accepting = [name for name in outcomes if name not in rejecting]
    seen = f"{_do(accepting, 'accept')}, {_do(rejecting, 'reject')}"
    alone = [names[0] for names in (accepting, rejecting) if len(names) == 1]
    broad = f"{alone[0]} is the odd one out: {seen}" if len(alone) == 1 else seen
    if expect:
        wrong = _do(rejecting, "reject") if expect == "accept" else _do(accepting, "accept")
        broad = f"{wrong} a case that must be {expect}ed"
    why = _gist(outcomes[rejecting[-1]].why)
    joint = "; the rest say" if expect == "reject" else ":"
    return "divergence", seen, broad, f"{broad}{joint} {why}" if why else broad


def _do(names: list[str], verb: str) -> str:
    return f"{' and '.join(names)} {verb}{'s' if len(names) == 1 else ''}"


def _values(
    names: list[str], unequal: Mapping[tuple[str, str], list[Difference]]
) -> tuple[str, str, str, str]:
    pair, found = next(iter(unequal.items()))
    who = f"{' and '.join(pair if len(unequal) == 1 else names)} differ"
    if len(names) > 2 and len(unequal) == len(names) - 1:
        for odd in set(pair).intersection(*unequal):
            who = f"{odd} is the odd one out"
    path, want, got, _ = found[0]
    # The same fault shows at many depths of a tree, so only the last key tells its cause.
    last = max((n for n, key in enumerate(path) if isinstance(key, str)), default=0)
    ending = spell_path(key if isinstance(key, str) else None for key in path[last:])
    place = ending.replace("$", "$.", 1).replace("$.[", "$..[") if last else ending
    types = " against ".join(_TYPES[type(value)] for value in (want, got))
    broad = cause = f"{who} at {place}" + ("" if type(want) is type(got) else f": {types}")
    if all(isinstance(value, str) and _TAG.fullmatch(value) for value in (want, got)):
        cause = f"{who} at {place}: {show(want)} against {show(got)}"
    # A side's order of keys may vary from run to run; the least path does not.
    seen = f"{who} at {min(spell_path(difference.path) for difference in found)}"
    return "divergence", seen, broad, cause


def _contrast(difference: Difference) -> list[str]:
    values = [difference.want, difference.got]
    if all(isinstance(value, str) for value in values):
        start = sum(takewhile(bool, map(eq, *values))) - 40
        values = ["..." + value[start:] for value in values] if start > 40 else values
    return ["nothing" if value is ABSENT else show(value) for value in values]
