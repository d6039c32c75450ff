"""Reads and writes durations such as `1h30m`."""

import re

_LONGEST = 2**53 - 1  # the largest whole number that JavaScript holds exactly

_UNITS = {
    "d": 86_400_000,
    "h": 3_600_000,
    "m": 60_000,
    "s": 1_000,
    "ms": 1,
}
_PATTERN = re.compile("".join(f"(?:([0-9]+){name})?" for name in _UNITS))


def parse(text: str) -> int:
    """The milliseconds in `text`, whose units go from large to small."""
    match = _PATTERN.fullmatch(text.strip(" \r\n"))
    if not match or not match[0]:
        raise ValueError("not a duration")
    counts = map(int, match.groups("0"))
    total = sum(count * size for count, size in zip(counts, _UNITS.values(), strict=True))
    if total > _LONGEST:
        raise ValueError("too long")
    return total


def spell(millis: int) -> str:
    """The text that `parse` reads as `millis`, in the largest units."""
    text = ""
    for name, size in _UNITS.items():
        count, millis = divmod(millis, size)
        text += f"{count}{name}" if count else ""
    return text or "0s"
