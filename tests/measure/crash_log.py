"""For the `crash` gate: `save FILE` appends samples, and `verify FILE` checks what a kill left."""

import sys
from pathlib import Path

from lanes import sample

from gatewright.kinds.measure import log


def save(path, count=20):
    start = len(log.read(path, path.name))
    for number in range(start, start + count):
        # Longer than a page, so that the kernel can stop in the middle of one write.
        log.append(path, [sample(round=number, env={"PADDING": "x" * 20_000})])


def verify(path):
    """No sample is lost or damaged, and the log still takes more."""
    kept = len(log.read(path, path.name))
    save(path, 1)
    assert [one["round"] for one in log.read(path, path.name).values()] == list(range(kept + 1))


if __name__ == "__main__":
    {"save": save, "verify": verify}[sys.argv[1]](Path(sys.argv[2]))
