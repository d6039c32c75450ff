"""Lets a long wait notice the signals that the run itself only notes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def noticing() -> Iterator[list[int]]:
    """A list that fills with the signals that come. Their handlers are still called."""
    noticed: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    earlier = {int(n): handler for n in numbers if callable(handler := signal.getsignal(n))}

    def note(number: int, frame: object) -> None:
        noticed.append(number)
        earlier[number](number, None)

    for number in earlier:
        signal.signal(number, note)
    try:
        yield noticed
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
