"""A comparison of timings as one HTML file, with its charts in SVG and no script."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined

from gatewright.kinds.measure import tables
from gatewright.kinds.measure.comparison import Comparison
from gatewright.report import markup


class Axis(NamedTuple):
    """Places are percentages, so that a chart takes any width and its labels keep their size."""

    low: float
    high: float
    ticks: list[float]

    def at(self, value: float) -> str:
        return f"{6 + 88 * (value - self.low) / (self.high - self.low):.2f}%"


def axis(values: Sequence[float]) -> Axis:
    """Round ticks around the values."""
    span = max(values) - min(values) or max(values) / 10
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= span / 4)
    first = math.floor(min(values) / step)
    last = max(math.ceil(max(values) / step), first + 1)
    return Axis(first * step, last * step, [n * step for n in range(first, last + 1)])


def _time_axis(group: tables.Part) -> Axis:
    """From zero, so that a small difference looks small."""
    return axis([0, *(variant["max"] for variant in group["variants"])])


def _ratio_axis(contrast: tables.Part) -> Axis:
    ratios = [commit["ratio"] for commit in contrast["commits"]]
    return axis([0.95, 1.05, *contrast.get("interval", ()), *ratios])


def _plain(value: Any) -> Any:
    return markup.plain(value) if type(value) is str else value


def render(comparison: Comparison) -> str:
    environment = Environment(
        autoescape=True, finalize=_plain, undefined=StrictUndefined, trim_blocks=True
    )
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        comparison=comparison, tables=tables, time_axis=_time_axis, ratio_axis=_ratio_axis
    )
