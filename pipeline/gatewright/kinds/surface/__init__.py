"""The surface gate: no public item merges unclassified or untested."""

from collections.abc import Iterator

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.surface.study import studying
from gatewright.model.checks import Check


def check(settings: Settings, context: Context) -> Iterator[Check]:
    from gatewright.kinds.surface import judge

    arguments.parse(context)
    with studying(settings, context) as study:
        yield from judge.judge(study)


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    with studying(settings, context) as study:
        yield from study.items


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    from gatewright.kinds.surface import adopt

    yield from adopt.accept(settings, context)
