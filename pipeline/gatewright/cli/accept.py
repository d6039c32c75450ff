"""`gatewright accept TASK`."""

import argparse
import os

from gatewright.engine import gates
from gatewright.engine.display import say
from gatewright.kinds import arguments, host
from gatewright.model.checks import Verdict
from gatewright.report.terminal import safe
from gatewright.workspace import environment, masking

configure = gates.configure


def run(options: argparse.Namespace) -> int:
    refused = False
    for accept, context in gates.each(options, "accept"):
        verdict = Verdict.of(host.guarded(accept, context))
        if any(map(arguments.is_help, verdict.findings)):
            say(safe(verdict.findings[0].detail))
            continue
        names = environment.select(os.environ, context.task.secrets)
        secrets = masking.forms(os.environ[name] for name in names)
        for line in (*verdict.notes, *verdict.findings):
            say(safe(masking.mask(str(line), secrets)))
        refused |= bool(verdict.findings)
    return int(refused)
