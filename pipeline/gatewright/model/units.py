"""Durations and sizes, as manifests spell them and as people read them."""

import re
from collections.abc import Sequence
from itertools import groupby

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_BYTES = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def seconds(duration: str | float) -> float:
    """A value valid against `common.json#/$defs/duration`: 90, "500ms", "1h30m"."""
    if not isinstance(duration, str):
        return duration
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(r"([\d.]+)(ms|s|m|h)", duration))


def size(text: str) -> int:
    """Bytes, from "512MB" or "5G". Raises ValueError for anything else."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)i?B?", text.strip(), re.IGNORECASE)
    if not match:
        raise ValueError(f"{text!r} is not a size such as 512MB or 5GB")
    return int(float(match[1]) * _BYTES[match[2].upper()])


def show_seconds(value: float) -> str:
    if value < 1:
        return f"{value * 1000:.0f}ms"
    if value < 60:
        return f"{value:.1f}s"
    return "{}m{:02}s".format(*divmod(round(value), 60))


def show_size(value: float) -> str:
    unit = max((u for u in _BYTES if value >= _BYTES[u]), key=_BYTES.__getitem__, default="")
    return f"{value / _BYTES[unit]:.1f} {unit}B" if unit else f"{value:.0f} B"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spans(lines: Sequence[int], most: int | None = None) -> str:
    """Sorted line numbers, as "3-4, 6"."""
    groups = groupby(enumerate(lines), lambda at: at[1] - at[0])
    runs = [[line for _, line in run] for _, run in groups]
    shown = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:most]]
    return ", ".join(shown + ["..."] * (len(shown) < len(runs)))
