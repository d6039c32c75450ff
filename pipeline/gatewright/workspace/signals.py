"""Takes over, for a while, the signals that ask a run to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


@contextmanager
def handling(handler: Callable[[int], object]) -> Iterator[None]:
    """Call `handler` with each signal's number. A hang-up stays ignored under nohup."""
    nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [number for number in STOPS if not (nohup and number == signal.SIGHUP)]
    earlier = {n: signal.signal(n, lambda number, frame: handler(number)) for n in numbers}
    try:
        yield
    finally:
        for number, before in earlier.items():
            signal.signal(number, before)


@contextmanager
def noticing() -> Iterator[list[int]]:
    """For a long wait: a list that fills with the signals that come, which the run still hears."""
    noticed: list[int] = []
    earlier = {int(number): signal.getsignal(number) for number in STOPS}

    def note(number: int) -> None:
        noticed.append(number)
        if callable(before := earlier[number]):
            before(number, None)

    with handling(note):
        yield noticed
