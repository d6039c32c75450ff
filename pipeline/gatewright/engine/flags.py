"""The command line of a run. Flags may stand before, between or after the tasks' names."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from gatewright.model.findings import Finding, Refusal, did_you_mean

HELP = """\
usage: doit [TASK ...] [FLAG ...] [-- ARGUMENT ...]

Runs the tasks and what they need, and reuses every result that still holds.
`doit ci` runs every task that is not manual, and `doit list` names them all.

  -n N               use N job slots (default: one for each core)
  --force            run even what could be reused
  --dry-run          say what would run and why, and change nothing
  --fail-fast        stop at the first failure
  --watch            run again after each edit
  --base REF         what gates compare with
  --shard I/N        run part I of N
  --cluster ADDRESS  run on the workers of a Dask scheduler
  -v 2               show every task's log
  -- ARGUMENT ...    pass these to the named tasks
"""


class Flags(NamedTuple):
    names: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    jobs: int = 0
    force: bool = False
    dry_run: bool = False
    fail_fast: bool = False
    watch: bool = False
    base: str | None = None
    shard: tuple[int, int] | None = None
    cluster: str = ""
    verbosity: int = 1
    help: bool = False


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("a whole number")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ValueError("I/N, with I from 1 to N")
    return int(index), int(count)


# A flag's field, and how to read its value. doit's own spellings work too.
_FLAGS: dict[str, tuple[str, Callable[[str], Any] | None]] = {
    **dict.fromkeys(["-n", "--process"], ("jobs", _count)),
    **dict.fromkeys(["-v", "--verbosity"], ("verbosity", _count)),
    **dict.fromkeys(["--force", "-a", "--always-execute"], ("force", None)),
    **dict.fromkeys(["--fail-fast", "--no-continue"], ("fail_fast", None)),
    **dict.fromkeys(["--help", "-h"], ("help", None)),
    **dict.fromkeys(["-c", "--continue"], ("", None)),
    "--dry-run": ("dry_run", None),
    "--watch": ("watch", None),
    "--base": ("base", str),
    "--shard": ("shard", _shard),
    "--cluster": ("cluster", str),
}


def wrong(message: str, hint: str = "") -> Refusal:
    return Refusal(Finding("usage/command-line", message, hint=hint or "see `doit ci --help`"))


def is_variable(word: str) -> bool:
    """name=value is for doit's `get_var`. A task's name may hold `=` too, from a file's."""
    name, sign, _ = word.partition("=")
    return bool(sign) and ":" not in name and not name.startswith("-")


def parse(argv: list[str], take_options: Callable[[str, list[str]], list[str]]) -> Flags:
    """`take_options` lets a task of dodo.py take its own options from the words after its name."""
    cut = argv.index("--") if "--" in argv else len(argv)
    words, names = argv[:cut], []
    values: dict[str, Any] = {"args": tuple(argv[cut + 1 :])}
    while words:
        word, *words = words
        if not word.startswith("-"):
            if not is_variable(word):
                names.append(word)
                words = take_options(word, words)
            continue
        flag, _, value = word.partition("=") if word[1:2] == "-" else (word[:2], "", word[2:])
        if flag not in _FLAGS:
            hint = did_you_mean(flag, _FLAGS) or "put a task's own arguments after `--`"
            raise wrong(f"there is no flag {flag}", hint)
        field, convert = _FLAGS[flag]
        if convert and not value and words:
            value, *words = words
        if bool(convert) != bool(value):
            raise wrong(f"{flag} takes {'a' if convert else 'no'} value")
        try:
            values[field] = convert(value) if convert else True
        except ValueError as error:
            raise wrong(f"{flag} takes {error}, not '{value}'") from None
    values.pop("", None)
    values["jobs"] = values.get("jobs", cores()) or 1  # to doit, -n 0 means one at a time
    return Flags(tuple(dict.fromkeys(names)), **values)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
