"""The order of a campaign's samples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Slot(NamedTuple):
    sha: str
    state: str  # cold, warm, or empty for as found
    round: int
    variant: str


def order(variants: Sequence[str], turn: int) -> list[str]:
    """A row of a Williams square.

    Over a whole cycle of turns, each variant takes each place, and follows each other variant,
    equally often. So neither drift nor what one run leaves behind favours any of them.
    """
    count = len(variants)
    shift, backwards = divmod(turn, 2) if count % 2 else (turn, 0)
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    row = [variants[(index + shift) % count] for index in zigzag]
    return row[::-1] if backwards else row


def slots(
    shas: Sequence[str], states: Sequence[str], samples: int, variants: Sequence[str]
) -> Iterator[Slot]:
    """Turns run on across commits, so that even one sample a commit is balanced."""
    for index, sha in enumerate(shas):
        for state in states:
            for number in range(1, samples + 1):
                turn = index * samples + number - 1
                yield from (Slot(sha, state, number, name) for name in order(variants, turn))
