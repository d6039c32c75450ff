"""What one side made of one case."""

import json
from typing import Any, NamedTuple

from gatewright.kinds.trial.shrink import depth

VALUE = "value"
ACCEPTED = "accepted"  # without a value
REJECTED = "rejected"
CRASHED = "crashed"
TIMED_OUT = "timed out"
UNFIT = "unfit"  # the case could not be given to this side

ANSWERS = (VALUE, ACCEPTED, REJECTED)

MAX_DEPTH = 400
TOO_DEEP = f"nested over {MAX_DEPTH} deep"


class Outcome(NamedTuple):
    kind: str
    value: Any = None
    why: str = ""  # a rejection's message, or the way that it crashed
    printed: str = ""  # the end of a crashed side's output
    raw: bytes = b""  # the value as it arrived: equal bytes need no comparing


def parse(data: bytes | str) -> Any:
    """JSON within the limit of depth. Raises ValueError."""
    try:
        value = json.loads(data)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if len(data) > 2 * MAX_DEPTH and _openers(data) > MAX_DEPTH and depth(value) > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    return value


def _openers(data: bytes | str) -> int:
    if isinstance(data, str):
        return data.count("[") + data.count("{")
    return data.count(b"[") + data.count(b"{")


def printable(text: str, width: int = 200) -> str:
    """One line that is safe in a terminal and in a ledger."""
    text = text if len(text) <= width else text[: width - 3] + "..."
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(value: Any, width: int = 200) -> str:
    return printable(json.dumps(value, ensure_ascii=False), width)


def describe(outcome: Outcome, width: int = 200) -> str:
    if outcome.kind == VALUE:
        return show(outcome.value, width)
    word = {ACCEPTED: "accepted without a value", UNFIT: "not run"}.get(outcome.kind, outcome.kind)
    why = outcome.why.strip().partition("\n")[0]
    return word + (f": {printable(why, width)}" if why else "")


def tail(printed: bytes) -> str:
    lines = printed[-2000:].decode(errors="replace").splitlines()
    return "\n".join(map(printable, lines[-8:]))
