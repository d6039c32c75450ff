"""Timings that a decision can rest on.

Sampling:   gate > campaign > schedule, checkout, isolation, sampler > stopwatch, caches
Identity:   cohort (trees, lock files, ancestry), provenance (harness, runner, tools)
Comparing:  selection > comparison > statistics; then tables and budget
Importing:  github (the API) > imported > jobs, recording
All of them meet in `log`.
"""

from collections.abc import Iterator

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.model.checks import Check
from gatewright.model.findings import Finding


def check(settings: Settings, context: Context) -> Iterator[Check]:
    from gatewright.kinds.measure import gate

    try:
        yield from gate.check(settings, context)
    except OSError as error:  # a full disk, or a file that cannot be copied
        yield Finding("measure/file-error", str(error), hint="mend it, and run again to resume")


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    """Each variant at each commit."""
    from gatewright.kinds.measure import cohort

    arguments.parse(context)
    for tree in cohort.of_task(settings, context):
        yield from (f"{tree.sha} {variant}" for variant in settings["variants"])
