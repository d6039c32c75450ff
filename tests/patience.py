"""For tests that wait for a time limit to run out, or for a process to end."""

import functools
import inspect
from contextlib import suppress

import psutil

from harness import wait_for

LIMITS = (0.3, 3, 30)  # seconds


def growing_limit(test):
    """Gives the test `limit`. One that is short enough to wait for can also catch honest work on a
    busy machine, so a failure is believed only under the longest."""

    @functools.wraps(test)
    def run(**fixtures):
        for limit in LIMITS[:-1]:
            with suppress(AssertionError, ValueError, OSError):
                return test(**fixtures, limit=limit)
        return test(**fixtures, limit=LIMITS[-1])

    signature = inspect.signature(test)
    fixtures = [each for each in signature.parameters.values() if each.name != "limit"]
    run.__signature__ = signature.replace(parameters=fixtures)
    return run


def wait_until_ended(*pids):
    def ended(pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(ended, pids)))
