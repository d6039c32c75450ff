"""Which tasks a command line selects."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from gatewright.engine.flags import Flags, wrong
from gatewright.manifest import graph
from gatewright.model.findings import did_you_mean
from gatewright.model.task import Task

_QUOTED, _ENDS_ELSEWHERE = r"'[^']*'|\"[^\"]*\"", r"((?<!\|)\|(?!\|)|\s#)[^\n;&]*$"


class Plan(NamedTuple):
    selected: list[str]  # as the record shows them
    order: list[str]  # all that will be run or reused, each after what it waits for
    addressed: set[str]  # the tasks that get the arguments after `--`
    named: set[str]  # asked for by their own name, so their logs are shown
    needed: set[str]  # by another selected task, which may use their products


def resolve(tasks: graph.Tasks, words: Iterable[str]) -> list[str]:
    """Names, patterns with `*`, and the targets of dodo.py's tasks."""
    names: list[str] = []
    for word in words:
        if word in tasks:
            names += graph.members(tasks, word)
            continue
        from fnmatch import fnmatchcase

        def matches(task: Task, word: str = word) -> bool:
            return fnmatchcase(task.name, word) or (task.in_dodo and word in task.outputs)

        if not (found := [task.name for task in tasks.values() if matches(task)]):
            hint = did_you_mean(word, tasks) or "`doit list` names them all"
            raise wrong(f"no task {'matches' if '*' in word else 'is named'} '{word}'", hint)
        names += found
    return list(dict.fromkeys(names))


def takes_arguments(task: Task) -> bool:
    """Whether its command says where they go. Otherwise they are added to its end."""
    return any(re.search(r"\$\{?[@*]", step) for step in task.steps)


def make(tasks: graph.Tasks, flags: Flags, default: Iterable[str] = ("ci",)) -> Plan:
    selected = list(flags.names or default)
    names = resolve(tasks, selected)
    order = graph.in_order(tasks, names)
    working = [tasks[name] for name in order if not tasks[name].is_group]
    if not working:
        raise wrong("this selects nothing to run", "every task is manual; name one")
    named = {name for name in selected if name in tasks and not tasks[name].is_group}
    needed = graph.leaves(tasks, (name for task in working for name in task.needs))
    addressed = set(graph.leaves(tasks, names)) if flags.args else set()
    for task in (tasks[name] for name in sorted(addressed) if not takes_arguments(tasks[name])):
        if task.steps and re.search(_ENDS_ELSEWHERE, re.sub(_QUOTED, "", task.steps[-1].strip())):
            message = f"'{task.name}' ends in a pipe or a comment, which would get the arguments"
            raise wrong(message, 'put "$@" where they belong')
    return Plan(selected, order, addressed, named, set(needed))
