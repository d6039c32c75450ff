"""`gatewright compare`: what a log of samples shows."""

import argparse
import json
import sys
from pathlib import Path

from gatewright.engine.project import find_root
from gatewright.kinds.measure import log
from gatewright.kinds.measure.comparison import Comparison, compare
from gatewright.kinds.measure.selection import Choice
from gatewright.model.findings import Finding, Location, Refusal, did_you_mean
from gatewright.workspace import files


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", nargs="?", default="measure", help="a task, or a .jsonl file (default: measure)")
    add(
        "--format",
        choices=["terminal", "markdown", "json", "html"],
        help="default: by --output's ending",
    )
    add("-o", "--output", metavar="FILE", help="write it here")
    add(
        "--boundary",
        choices=["interval", "job", "prepare"],
        default="interval",
        help="the span to compare",
    )
    add("--baseline", metavar="VARIANT", default="", help="default: the first")
    add("--campaign", metavar="ID", default="", help="only this one; `last` is the newest")
    add("--lane", default="", help="only the commits of this lane")
    add("--runner", metavar="TEXT", default="", help="a part of the runner class to use")
    add(
        "--harness",
        metavar="DIGEST",
        action="append",
        default=[],
        help="repeat it to take several as one",
    )


def run(options: argparse.Namespace) -> int:
    root = Path(find_root())
    shown = options.task if options.task.lower().endswith(".jsonl") else log.path_of(options.task)
    samples = log.read(Path(shown) if shown == options.task else root / shown, shown)
    if not samples:
        logs = [
            path.stem for path in (root / log.FOLDER).glob("*.jsonl") if path.stem != options.task
        ]
        hint = did_you_mean(options.task, logs) or "run the task, or `gatewright import`"
        raise Refusal(Finding("measure/no-samples", "there are no samples", Location(shown), hint))
    campaign = options.campaign
    if campaign == "last":
        newest = max(reversed(samples.values()), key=lambda sample: sample["started"])
        campaign = newest.get("campaign", {}).get("id", "")
    choice = Choice(
        options.boundary, options.baseline, options.harness, options.runner, campaign, options.lane
    )
    comparison = compare(Path(options.task).name.removesuffix(".jsonl"), samples, choice)
    endings = {".md": "markdown", ".json": "json", ".html": "html"}
    form = options.format or endings.get(Path(options.output or "").suffix, "terminal")
    text = _render(comparison, form, colour=not options.output and sys.stdout.isatty())
    if options.output:
        if options.output.endswith(".jsonl"):
            raise Refusal(Finding("compare/usage", "--output would overwrite a log of samples"))
        files.write(options.output, text.encode())
    else:
        sys.stdout.buffer.write(text.encode())
    return 0


def _render(comparison: Comparison, form: str, colour: bool) -> str:
    if form == "json":
        return json.dumps(comparison, indent=2) + "\n"
    if form == "html":
        from gatewright.report import comparison_page

        return comparison_page.render(comparison)
    from gatewright.report import comparison_text

    if form == "markdown":
        return comparison_text.markdown(comparison)
    return comparison_text.terminal(comparison, colour)
