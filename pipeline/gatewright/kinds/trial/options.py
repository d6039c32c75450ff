"""A trial's command line, and the command that replays one case."""

import random
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import TypeVar

from gatewright.kinds import arguments
from gatewright.kinds.arguments import Flag
from gatewright.kinds.context import Context
from gatewright.model.findings import Finding, Refusal, did_you_mean

T = TypeVar("T")

_CASE = Flag("--case ID", "only this case; may be repeated", repeats=True)
SEED = Flag("--seed N", "draw the same random numbers as the run with this seed", arguments.whole)
NO_SHRINK = Flag("--no-shrink", "report failures without looking for a smaller input")
ELSEWHERE = Flag("--cases LAYOUT PATH", "use these cases in place of the task's own")
_LIKE = Flag("--like ID", "list only the failures that share this case's cause")
ACCEPTING = (arguments.REASON, _LIKE)


@dataclass(frozen=True)
class Options:
    seed: int  # the run's seed: the one given, or a new one
    cases: Collection[str] = ()  # only these; none means all
    shrink: bool = True
    reason: str = ""  # for `accept`: why the new failures are allowed
    like: str = ""  # for `accept`: only the failures that share this case's cause
    elsewhere: Sequence[str] = ()  # other cases to use in place of the task's own

    def selects(self, case: str) -> bool:
        return not self.cases or case in self.cases

    def random(self, case: str) -> random.Random:
        """A case's own generator, so that it is the same alone as among the others."""
        return random.Random(f"{self.seed}:{case}")


def parse(context: Context, *flags: Flag, seed: int | None = None) -> Options:
    """`--case`, and the other flags that the kind names. `seed` replaces a new one."""
    given = arguments.parse(context, _CASE, *flags)
    return Options(
        given.get("seed", random.SystemRandom().getrandbits(32) if seed is None else seed),
        given.get("case", ()),
        "no_shrink" not in given,
        given.get("reason", ""),
        given.get("like", ""),
        given.get("cases", ()),
    )


def select(
    context: Context, options: Options, cases: Iterable[T], name: Callable[[T], str]
) -> Iterator[T]:
    """The chosen cases. Refuses, at the end, a `--case` that named none."""
    if not options.cases:
        yield from cases
        return
    names = []
    for case in cases:
        names.append(name(case))
        if names[-1] in options.cases:
            yield case
    for missing in sorted(set(options.cases).difference(names)):
        hint = did_you_mean(missing, names[:5000])
        hint = hint or f"`gatewright inventory {shlex.quote(context.task.name)}` lists them"
        code = f"{context.task.kind}/no-such-case"
        raise Refusal(Finding(code, f"no case is named '{missing}'", hint=hint))


def flag(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def replay(context: Context, case: str = "", seed: int | None = None) -> str:
    """The shell command that runs one case again, or with only a seed, the whole run."""
    words = list(dropwhile(lambda word: word != "--cases", context.args))[:3]
    words += flag("--case", case) if case else []
    words += flag("--seed", str(seed)) if seed is not None else []
    return shlex.join(["doit", context.task.name, "--", *words])
