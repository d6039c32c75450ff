"""Which tasks the scheduler decides again, once some have been overtaken. See `overtaking`."""

from collections import Counter
from collections.abc import Iterable, Mapping

from gatewright.manifest import graph
from gatewright.model.findings import Finding
from gatewright.model.outcome import GOOD, Outcome
from gatewright.model.task import Task

MOST_REPEATS = 3  # tasks that keep changing each other's files would never end


class Repeats:
    def __init__(self, tasks: graph.Tasks, outcomes: dict[str, Outcome]) -> None:
        self.tasks, self.outcomes = tasks, outcomes
        self.counts: Counter[str] = Counter()
        self.causes: dict[str, tuple[str, str]] = {}
        # Of the present round: the overtaken tasks; and how they and their dependants had ended.
        self.chosen: list[str] = []
        self.superseded: dict[str, Outcome] = {}

    def choose(
        self, overtaken: Mapping[str, tuple[str, str]], dependants: Mapping[str, list[str]]
    ) -> Iterable[str]:
        """Begin a round, and take away the outcomes of the tasks in it."""
        due = [name for name in overtaken if self.counts[name] <= MOST_REPEATS]
        # A task waits for a later round if the one that overtook it is about to write again.
        unsettled = _with_dependants(due, dependants)
        self.chosen = [name for name in due if overtaken[name][0] not in unsettled] or due[:1]
        self.counts.update(self.chosen)
        self.causes |= {name: overtaken[name] for name in self.chosen}
        reopened = _with_dependants(self.chosen, dependants)
        self.superseded = {name: self.outcomes.pop(name) for name in reopened}
        return reopened

    def settled(self, task: Task) -> Outcome | None:
        """The outcome of a task in this round, if it is not to be decided afresh."""
        if not (earlier := self.superseded.get(task.name)):
            return None
        if self.counts[task.name] > MOST_REPEATS:
            writer, path = self.causes[task.name]
            message = f"it reads {path}, and {writer} keeps changing that"
            hint = "order the two with `needs` or `after`"
            return earlier.failing(Finding("task/unordered", message, task.location, hint))
        reopened = self.superseded.keys() & graph.leaves(self.tasks, task.waits_for)
        same = all(_essence(self.outcomes[n]) == _essence(self.superseded[n]) for n in reopened)
        return earlier if same and task.name not in self.chosen else None

    def annotate(self) -> None:
        for name in self.causes.keys() & self.outcomes.keys():
            writer, path = self.causes[name]
            note = f"it was decided again, because {writer} then wrote {path}"
            if writer not in graph.in_order(self.tasks, [name]):
                note += f"; add `needs: {writer}`"
            self.outcomes[name] = self.outcomes[name].adding("notes", [note])


def _with_dependants(names: list[str], dependants: Mapping[str, list[str]]) -> dict[str, None]:
    found: dict[str, None] = {}
    stack = list(names)
    while stack:
        if (name := stack.pop()) not in found:
            found[name] = None
            stack += dependants[name]
    return found


def _essence(outcome: Outcome) -> tuple[bool, str]:
    """All that a dependant could tell apart."""
    return outcome.status in GOOD, outcome.lineage.partition(" ")[0]
