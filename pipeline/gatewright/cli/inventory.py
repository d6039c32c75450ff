"""`gatewright inventory TASK`."""

import argparse

from gatewright.engine import gates
from gatewright.engine.display import say
from gatewright.kinds import arguments
from gatewright.model.findings import Refusal
from gatewright.report.terminal import safe

configure = gates.configure


def run(options: argparse.Namespace) -> int:
    for inventory, context in gates.each(options, "inventory"):
        try:
            ids = list(inventory(context.task.settings, context))
            if faults := list(arguments.unread(context)):
                raise Refusal(*faults)
        except Refusal as refusal:
            if any(map(arguments.is_help, refusal.findings)):
                say(safe(refusal.findings[0].detail))
                continue
            say(safe(str(refusal)), error=True)
            return 1
        if ids:
            say("\n".join(safe(item).replace("\n", "\\n") for item in ids))
    return 0
