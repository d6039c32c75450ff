"""The budget: a variant passes only if it is shown to be within it."""

from collections.abc import Iterator, Mapping
from typing import Any

from gatewright.kinds.context import Context
from gatewright.kinds.measure import tables
from gatewright.kinds.measure.comparison import Comparison
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding
from gatewright.model.units import plural

_MORE = "raise `samples`, or measure on a quieter machine"


def judge(budget: Mapping[str, Any], comparison: Comparison, context: Context) -> Iterator[Check]:
    def finding(what: str, message: str, hint: str) -> Finding:
        return Finding(f"measure/{what}", message, context.where("budget"), hint)

    limit = budget["max_ratio"]
    if not comparison["groups"]:
        yield finding("too-few-pairs", "no pair of samples can be compared", "mend the failures")
    for group in comparison["groups"]:
        for contrast in group["contrasts"]:
            subject = f"{contrast['variant']} against {comparison['baseline']} ({group['cache']})"
            needed = max(budget["min_pairs"], contrast["pairs_needed"])
            if contrast["pairs"] < needed:
                have = plural(contrast["pairs"], "pair")
                message = f"{subject} has {have}, and the budget needs {needed}"
                yield finding("too-few-pairs", message, "raise `samples`")
            elif contrast["interval"][1] <= limit:
                yield Passed()
            elif contrast["interval"][0] > limit:
                message = f"{subject} is over the budget of {limit}: {tables.ratio(contrast)}"
                yield finding("over-budget", message, "speed it up, or raise `max_ratio`")
            else:
                message = f"{subject} is not shown to be within {limit}: {tables.ratio(contrast)}"
                yield finding("unproven", message, _MORE)
