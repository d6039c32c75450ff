"""JSON that a tool wrote, with a refusal that names the line where it breaks."""

import json
from typing import Any

from gatewright.model import slips
from gatewright.model.findings import Finding, Location, Refusal


def parse(text: str, shown: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        message = "values are nested too deeply"
        raise Refusal(Finding("input/too-deep", message, Location(shown))) from None
    except ValueError as error:
        where = Location(shown, getattr(error, "lineno", 0), getattr(error, "colno", 0))
        message = f"this is not valid JSON: {getattr(error, 'msg', error)}"
        raise Refusal(Finding("input/malformed", message, where, slips.hint(text, where))) from None
