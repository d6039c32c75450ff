"""A comparison in words and tables, for the gate and for every view."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gatewright.kinds.measure.comparison import Comparison
from gatewright.model.checks import Table
from gatewright.model.units import plural, show_size, spans

Part = Mapping[str, Any]


def duration(seconds: float) -> str:
    """Finer than the run's own times, because here the small differences are the subject."""
    if seconds < 1:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds:.2f} s" if seconds < 100 else f"{seconds:.1f} s"


def ratio(contrast: Part) -> str:
    bounds = "{:.3f} to {:.3f}".format(*contrast["interval"])
    return f"{contrast['ratio']:.3f} ({contrast['confidence'] * 100:.3g}% interval {bounds})"


def verdict(contrast: Part, baseline: str) -> str:
    name, said = contrast["variant"], contrast["verdict"]
    if "interval" not in contrast:
        have = f"{plural(contrast['pairs'], 'pair')}, and {contrast['pairs_needed']} are needed"
        return f"{name} against {baseline}: {said} ({have})"
    start = f"{name} against {baseline}: {said}"
    start = f"{name} is {said} than {baseline}" if said in ("faster", "slower") else start
    won = f"it won {contrast['won']} of {plural(contrast['pairs'], 'pair')}"
    return f"{start}; time ratio {ratio(contrast)}; {won}"


def verdicts(comparison: Comparison) -> Iterator[str]:
    if not comparison["groups"]:
        yield "too few samples: none can be compared"
    for group in comparison["groups"]:
        for contrast in group["contrasts"]:
            yield f"{group['cache']}: {verdict(contrast, comparison['baseline'])}"


def conditions(comparison: Comparison) -> list[tuple[str, str]]:
    found = {
        "boundary": comparison["boundary"],
        "runner": comparison["runner"],
        "harness": ", ".join(sha[:12] for sha in comparison["harnesses"]),
        "cohort": ", ".join(sha[:12] for sha in comparison["cohorts"]),
    }
    return [(name, value) for name, value in found.items() if value]


def timings(group: Part) -> Table:
    rows = [
        [
            variant["name"],
            variant["n"],
            duration(variant["median"]),
            f"{duration(variant['min'])} to {duration(variant['max'])}",
            duration(variant["cpu"]) if "cpu" in variant else "",
            show_size(variant["memory"]) if "memory" in variant else "",
        ]
        for variant in group["variants"]
    ]
    return Table(group["cache"], ["variant", "n", "median", "range", "CPU", "memory"], rows)


def commits(group: Part, baseline: str) -> Iterator[Table]:
    for contrast in (contrast for contrast in group["contrasts"] if contrast["commits"]):
        rows = [
            [
                commit["sha"][:10],
                commit["lane"],
                duration(commit["baseline"]),
                duration(commit["variant"]),
                f"{commit['ratio']:.3f}",
                f"{commit['won']} of {commit['pairs']}",
            ]
            for commit in contrast["commits"]
        ]
        columns = ["commit", "lane", baseline, contrast["variant"], "ratio", "pairs won"]
        yield Table(f"{contrast['variant']} by commit ({group['cache']})", columns, rows)


def exclusions(excluded: Sequence[Part]) -> Iterator[Table]:
    lines = defaultdict(list)
    for entry in excluded:
        lines[entry["reason"]].append(entry["line"])
    if lines:
        rows = [[reason, len(found), spans(found)] for reason, found in lines.items()]
        yield Table("excluded", ["reason", "samples", "lines of the log"], rows)
