"""A pytest plugin that lets the tests run, and then tries each mutant in a fork of the session as
it was before the first test.

It runs in the user's Python, and imports nothing of ours. It reports only kills, and only if the
same tests pass in the same order with the mutant off: a test that needs another to run first
would otherwise kill everything.
"""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import socket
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
    vars(config.option).update(numprocesses=0, dist="no", basetemp=os.path.join(FOLDER, "tmp"))
    yield


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, Any, None]:
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        try:
            ours.close()
            # Forked twice, so that no test finds a child which it did not start.
            if not os.fork() and (seconds := float(theirs.recv(32))):
                # A process that a test leaves behind must not keep the session waiting.
                os.register_at_fork(after_in_child=theirs.close)
                _try_mutants(session, seconds)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    theirs.close()
    began = time.monotonic()
    with ours:
        outcome = yield
        passed = not (outcome.excinfo or session.testsfailed)
        ours.sendall(b"%f" % (time.monotonic() - began if passed else 0))
        ours.recv(1)


def _try_mutants(session: pytest.Session, seconds: float) -> None:
    """This worker's share, each on the tests that it decided."""
    began, probe = time.monotonic(), import_module("gatewright_probe")
    with open(os.path.join(FOLDER, "plan.json")) as file:
        share, shares, limit = json.load(file)
    items = {item.nodeid: item for item in session.items}
    decided: dict[int, dict[pytest.Item, None]] = {}
    with open(probe.LOG, encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
        for what, guard, test in (line[:-1].split(" ", 2) for line in lines):
            if what == "decided" and test in items:
                decided.setdefault(int(guard), {})[items[test]] = None
    session.config.option.tbstyle = "no"
    gc.freeze()  # or each fork's first collection would copy every page
    size, killed = os.path.getsize(probe.LOG), []
    try:
        for number in sorted(decided)[share::shares]:
            verdict = _kills(list(decided[number]), probe, number, limit or PATIENCE + 5 * seconds)
            if verdict is None:
                break  # this suite does not survive a fork
            killed += [number] if verdict else []
    finally:
        # What is left of the test command must meet no mutant, and what mutants did is no evidence.
        probe.switch(-1)
        os.truncate(probe.LOG, size)
    for number in killed:
        probe.log("killed", number)
    probe.log("spent", int(1000 * (time.monotonic() - began)))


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
