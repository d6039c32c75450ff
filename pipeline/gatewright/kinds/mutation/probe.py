"""What a rewritten guard calls. It runs in the user's Python, and imports nothing of ours."""

from __future__ import annotations

import os
import sys

# Bound now, because tests replace what is in `os`.
from os import O_APPEND, O_WRONLY, close, environ, write
from os import open as open_file
from types import ModuleType

MAX_TESTS = 1000  # remembered for one guard
LOG = os.path.join(os.path.dirname(__file__), "log")
SWITCH = os.path.join(os.path.dirname(__file__), "switch")

# The guard that is switched off. A file says which, since a test may clear a child's environment.
with open(SWITCH) as _file:
    active = int(_file.read())
_reached: set[int] = set()
_decided: dict[int, set[str]] = {}


def load() -> ModuleType:
    """This file as a module, for code that ran it by its path."""
    from importlib.util import module_from_spec, spec_from_file_location

    spec = spec_from_file_location("gatewright_probe", __file__)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return sys.modules.setdefault("gatewright_probe", module)


def switch(number: int) -> None:
    global active
    active = number
    with open(SWITCH, "w") as file:
        file.write(str(number))


def log(what: str, number: int, test: str = "") -> None:
    line = f"{what} {number} {test}".replace("\n", " ") + "\n"
    descriptor = open_file(LOG, O_WRONLY | O_APPEND)
    write(descriptor, line.encode("utf-8", "surrogateescape"))
    close(descriptor)


def saw(number: int, answer: bool, value: object) -> object:
    """Notes whether the guard gave an answer other than the one that its mutant always gives."""
    try:
        same = bool(value) is answer
    except Exception:  # an array, say, on which the mutant would fail
        same = False
    if not same:
        test = environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        tests = _decided.setdefault(number, set())
        if test not in tests and len(tests) < MAX_TESTS:
            tests.add(test)
            log("decided", number, test)
    elif number not in _reached:
        _reached.add(number)
        log("reached", number)
    return value
