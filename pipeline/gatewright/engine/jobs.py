"""The commands and variables that run a task."""

import json
import os
import re
import shlex
import sys

from gatewright.engine.keys import Keys
from gatewright.engine.outputs import log_path
from gatewright.engine.plan import takes_arguments
from gatewright.model.task import NESTED, STATE, Task, file_name
from gatewright.workspace.processes import shell
from gatewright.workspace.supervisor import Job

_PLAIN = re.compile(r"[\w./][\w./-]*( [\w ./:,+@%=-]*)?", re.ASCII)
# Programs of these names exist too, and behave in other ways.
_SHELLS_OWN = frozenset(["echo", "kill", "printf", "pwd", "test", "time"])


def scratch(root: str, name: str, purpose: str) -> str:
    return f"{root}/{STATE}/tmp/{file_name(name)}.{os.getpid()}.{purpose}"


def build(keys: Keys, task: Task, cache: str, observed: bool) -> Job:
    root = keys.checkout.root
    cwd = os.path.normpath(f"{root}/{task.dir}")
    # npm's weekly look for a newer npm would make any task that happened on it unreusable.
    quiet = {"npm_config_update_notifier": "false"}
    env = quiet | keys.environment(task)[0] | dict(task.env) | {"PWD": cwd, NESTED: root}
    if not observed:
        # git writes here whenever it runs, which shows that the task depends on history.
        env["GIT_TRACE2"] = scratch(root, task.name, "git")
    commands = [_gate(keys, task, cache)] if task.kind else _steps(task, keys.args(task))
    return Job(commands, cwd, env, f"{root}/{log_path(task)}", keys.secrets, task.timeout)


def _steps(task: Task, args: tuple[str, ...]) -> list[list[str]]:
    steps = [step.strip() for step in task.steps]
    if args and not takes_arguments(task):
        steps[-1] += " " + shlex.join(args)
    return [_command(step, args) for step in steps]


def _command(step: str, args: tuple[str, ...]) -> list[str]:
    """Plain words need no shell, whose start is a tenth of a quick task."""
    if _PLAIN.fullmatch(step) and (words := step.split())[0] not in _SHELLS_OWN:
        return words
    return shell(step, *args)


def _gate(keys: Keys, task: Task, cache: str) -> list[str]:
    root, tasks = keys.checkout.root, keys.checkout.tasks
    passed = {n: keys.outcomes[n].status in ("passed", "reused") for n in task.sources}
    request = {
        "root": root,
        "task": task,
        "sources": [(tasks[name], good) for name, good in passed.items()],
        "cache": f"{cache}/kinds/{task.kind}",
        "args": keys.args(task),
        "base": keys.flags.base,
        "jobs": keys.flags.jobs,
        "progress": scratch(root, task.name, "progress"),
        "asked_base": scratch(root, task.name, "base"),
        "verdict": scratch(root, task.name, "verdict"),
    }
    with open(path := scratch(root, task.name, "request"), "w") as file:
        json.dump(request, file)
    # -P, or a file named yaml.py in the task's folder would be imported.
    return [sys.executable, "-P", "-m", "gatewright.kinds.host", path]
