"""The reports that a gate's `from` tasks promised."""

from collections.abc import Iterator
from typing import Literal

from gatewright.kinds.context import Context
from gatewright.model.findings import Finding
from gatewright.workspace import globs


def missing(context: Context, report: Literal["junit", "coverage"]) -> Iterator[Finding]:
    """A finding for each declared report that is not there, or one if none is declared."""
    kind = context.task.kind
    if not any(getattr(source.task, report) for source in context.sources):
        hint = f"name a task that has `reports: {{{report}: PATH}}` in `from`"
        message = f"no task gives this gate a {report} report"
        yield Finding(f"{kind}/no-report", message, context.where("from"), hint)
    for source in context.sources:
        present = [context.show(path) for path in getattr(source, report)]
        for pattern in getattr(source.task, report):
            if not pattern.startswith("!") and not any(map(globs.matcher([pattern]), present)):
                message = f"{source.task.name} did not write {pattern}"
                hint = "make its command write the report there, or mend its `reports`"
                yield Finding(f"{kind}/no-report", message, context.where("from"), hint)
