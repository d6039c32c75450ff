"""A pytest plugin that collects once, and then tries each mutant in a fork.

It runs in the user's Python, and imports nothing of ours. It reports only kills, and only if the
same tests pass in the same order with the mutant off: a test that needs another to run first
would otherwise kill everything.
"""

from __future__ import annotations

import json
import os
import select
import signal
import time
from collections.abc import Generator, Sequence
from importlib import import_module
from typing import Any

import pytest

FOLDER = os.path.dirname(__file__)
PATIENCE = 10  # seconds
PASSED, LOST = -1, -2  # LOST is a hang or a death; otherwise, the index of the test that failed


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, None, None]:
    # A pytest that a test starts is not ours.
    os.environ["PYTEST_PLUGINS"] = os.environ["PYTEST_PLUGINS"].rpartition(",")[0]
    vars(config.option).update(
        numprocesses=0, dist="no", maxfail=1, tbstyle="no", basetemp=os.path.join(FOLDER, "tmp")
    )
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> bool:
    probe = import_module("gatewright_probe")
    with open(os.path.join(FOLDER, "plan.json")) as file:
        plan = json.load(file)
    items = {item.nodeid: item for item in session.items}
    for number, names in [] if session.testsfailed else plan["mutants"]:
        tests = [items[name] for name in names if name in items]
        killed = _kills(tests, probe, number, plan["limit"])
        if killed is None:
            break  # this suite does not survive a fork
        if killed:
            probe.log("killed", number)
    return True


def _kills(tests: Sequence[pytest.Item], probe: Any, mutant: int, limit: float) -> bool | None:
    """A few tests need less time than the suite, so a hang is not given the suite's limit."""
    waited = min(limit, PATIENCE)
    failed = _forked(tests, probe, mutant, waited)
    if failed == PASSED:
        return False
    began = time.monotonic()
    control = _forked(tests if failed == LOST else tests[: failed + 1], probe, -1, limit)
    if control != PASSED:
        return None if control == LOST else False
    fair = min(limit, PATIENCE + 5 * (time.monotonic() - began))
    if failed == LOST and fair > 1.5 * waited:
        return _forked(tests, probe, mutant, fair) != PASSED
    return True


def _forked(tests: Sequence[pytest.Item], probe: Any, mutant: int, limit: float) -> int:
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            probe.switch(mutant)
            os.write(writer, b"%d" % _first_failure(tests))
        finally:
            os._exit(0)
    os.close(writer)
    answer = os.read(reader, 32) if select.select([reader], [], [], limit)[0] else b""
    os.close(reader)
    if not answer:
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return int(answer or LOST)


def _first_failure(tests: Sequence[pytest.Item]) -> int:
    for index, test in enumerate(tests):
        following = tests[index + 1] if index + 1 < len(tests) else None
        test.config.hook.pytest_runtest_protocol(item=test, nextitem=following)
        if test.session.testsfailed:
            return index
    return PASSED
