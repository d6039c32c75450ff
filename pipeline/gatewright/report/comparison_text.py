"""A comparison of timings, for a terminal and as Markdown."""

import io
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence

from gatewright.kinds.measure import tables
from gatewright.kinds.measure.comparison import Comparison
from gatewright.model.checks import Table
from gatewright.report import markup

_PLOT_WIDTH = 48
_BARS = "▁▂▃▄▅▆▇█"


def markdown(comparison: Comparison) -> str:
    def table(shown: Table) -> str:
        rows = [markup.heading_row(*shown.columns), *(markup.row(*row) for row in shown.rows)]
        return f"### {markup.markdown(shown.title)}\n\n" + "\n".join(rows)

    said = [*tables.verdicts(comparison), *comparison["cautions"]]
    blocks = [
        f"## {markup.markdown(comparison['task'])}",
        "\n".join(f"- {markup.markdown(line)}" for line in said),
        markup.markdown(_conditions(comparison)),
    ]
    for group in comparison["groups"]:
        blocks += map(
            table, [tables.timings(group), *tables.commits(group, comparison["baseline"])]
        )
    blocks += map(table, tables.exclusions(comparison["excluded"]))
    return "\n\n".join(filter(None, blocks)) + "\n"


def terminal(comparison: Comparison, colour: bool) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    def text(value: object, style: str = "") -> Text:
        return Text(markup.plain(str(value)), style)

    def table(shown: Table) -> None:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in shown.columns:
            grid.add_column(text(name), overflow="fold")
        for row in shown.rows:
            grid.add_row(*map(text, row))
        console.print(text(f"\n{shown.title}", "bold"), grid, sep="\n")

    out = io.StringIO()
    console = Console(file=out, force_terminal=colour, width=shutil.get_terminal_size((100, 24))[0])
    console.print(text(f"{comparison['task']}: {_conditions(comparison)}"), soft_wrap=True)
    for group in comparison["groups"]:
        table(tables.timings(group))
        console.print(text("\n" + "\n".join(plot(group["variants"])), "cyan"), soft_wrap=True)
        for shown in tables.commits(group, comparison["baseline"]):
            table(shown)
    for shown in tables.exclusions(comparison["excluded"]):
        table(shown)
    console.print()
    for line in comparison["cautions"]:
        console.print(text(line, "yellow"), soft_wrap=True)
    for line in tables.verdicts(comparison):
        console.print(text(line, "bold"), soft_wrap=True)
    return "".join(line.rstrip() + "\n" for line in out.getvalue().splitlines())


def _conditions(comparison: Comparison) -> str:
    return "; ".join(f"{name} {value}" for name, value in tables.conditions(comparison))


def plot(variants: Sequence[tables.Part]) -> Iterator[str]:
    """A histogram of each variant, all on one axis."""
    low, high = min(v["min"] for v in variants), max(v["max"] for v in variants)
    step = (high - low) / (_PLOT_WIDTH - 1) or 1
    counts = [Counter(round((s - low) / step) for s in variant["seconds"]) for variant in variants]
    tallest = max(max(count.values()) for count in counts)
    width = max(len(variant["name"]) for variant in variants)
    for variant, count in zip(variants, counts, strict=True):
        heights = (count[place] * len(_BARS) for place in range(_PLOT_WIDTH))
        bars = "".join(_BARS[(height - 1) // tallest] if height else " " for height in heights)
        yield f"{variant['name']:<{width}} │{bars}│"
    left, right = tables.duration(low), tables.duration(high)
    yield f"{'':<{width}}  {left}{right:>{_PLOT_WIDTH - len(left)}}"
