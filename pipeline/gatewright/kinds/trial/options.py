"""A trial's command line, and the command that replays one case."""

import argparse
import random
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any, NoReturn, TypeVar

from gatewright.kinds.context import Context
from gatewright.model.findings import Finding, Refusal, did_you_mean

T = TypeVar("T")

_FLAGS: dict[str, dict[str, Any]] = {
    "--case": {"metavar": "ID", "action": "append", "dest": "cases"},
    "--seed": {"metavar": "N", "type": int},
    "--no-shrink": {"action": "store_false", "dest": "shrink"},
    "--reason": {"metavar": "TEXT"},
    "--like": {"metavar": "ID"},
    "--cases": {"metavar": ("LAYOUT", "PATH"), "nargs": 2, "dest": "elsewhere"},
}
ACCEPTING = ("--reason", "--like")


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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        usage = " ".join(self.format_usage().split()[2:])
        raise Refusal(Finding(f"{self.prog}/usage", message, hint=f"this takes {usage}"))


def parse(context: Context, *flags: str, seed: int | None = None) -> Options:
    """`--case`, and those of the other flags that the kind names. `seed` replaces a new one."""
    parser = _Parser(context.task.kind, add_help=False, allow_abbrev=False)
    for flag in ("--case", *flags):
        parser.add_argument(flag, default=argparse.SUPPRESS, **_FLAGS[flag])
    given = vars(parser.parse_args(context.args))
    if not given.get("reason", "absent").strip():
        parser.error("--reason needs a written reason")
    given.setdefault("seed", random.SystemRandom().getrandbits(32) if seed is None else seed)
    return Options(**given)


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
