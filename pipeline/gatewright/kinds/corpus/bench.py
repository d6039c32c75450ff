"""Runs batches of cases through every side, on parallel workers."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.corpus.cases import Case
from gatewright.kinds.corpus.outcomes import Outcome
from gatewright.kinds.corpus.server import Read
from gatewright.kinds.corpus.sides import Side
from gatewright.kinds.trial import workers
from gatewright.kinds.trial.workers import Worker
from gatewright.model import text
from gatewright.model.findings import Refusal

Outcomes = dict[str, Outcome]

# A batch grows until it takes this long: large enough to hide the cost of handing it over, and
# small enough to share slow cases out.
_BATCH_SECONDS = 0.05
_BATCH_CASES = 512
_BATCH_BYTES = 4 << 20


@dataclass
class Bench:
    context: Context
    crew: list[Worker]
    sides: list[list[Side]]  # each worker's own
    numbers: Iterator[int] = field(default_factory=lambda: count(1, _BATCH_CASES))

    def read(self, case: Case) -> Case:
        if case.data is not None or case.folder:
            return case
        data = text.read_bytes(f"{self.context.root}/{case.file}", case.file)
        return Case(case.id, case.file, case.category, case.expect, data)

    def answer(self, worker: Worker, cases: Sequence[Case], hasty: bool = False) -> list[Outcomes]:
        """What each side that runs made of each case. `hasty` cuts the time limit short."""
        timeout = worker.timeout or 0
        timeout = min(timeout, max(timeout / 10, 0.5)) if hasty else timeout
        sides, first = self.sides[worker.number], next(self.numbers)
        read: Read = {}
        columns = [side.answer(cases, first, timeout, read) for side in sides]
        names = [side.name for side in sides]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def run(
        self, cases: Iterable[Case], unreadable: Callable[[Case, Refusal], None]
    ) -> Iterator[tuple[Case, Outcomes]]:
        size = 1
        # Each worker has a second batch waiting, so that it stays busy while the last is judged.
        slots, turns = self.crew * 2, [threading.Lock() for _ in self.crew]

        def batches() -> Iterator[list[Case]]:
            batch: list[Case] = []
            weight = 0
            for case in cases:
                try:
                    batch.append(self.read(case))
                except Refusal as refusal:
                    unreadable(case, refusal)
                    continue
                weight += len(batch[-1].data or b"")
                if len(batch) >= size or weight > _BATCH_BYTES:
                    yield batch
                    batch, weight = [], 0
            yield from [batch] if batch else []

        def attempt(worker: Worker, batch: list[Case]) -> list[Outcomes]:
            nonlocal size
            with turns[worker.number]:
                began = time.perf_counter()
                answers = self.answer(worker, batch)
            fitting = int(len(batch) * _BATCH_SECONDS / (time.perf_counter() - began))
            size = max(1, min(fitting, 2 * size, _BATCH_CASES))
            return answers

        for batch, answers in workers.attempt_all(slots, batches(), attempt):
            yield from zip(batch, answers, strict=True)


@contextmanager
def assemble(settings: Settings, context: Context) -> Iterator[Bench]:
    """A side's process starts when it is first needed, and ends with the block."""
    running = {name: side for name, side in settings["sides"].items() if "golden" not in side}
    with workers.hire(context) as crew:
        sides = [[Side(name, side, worker) for name, side in running.items()] for worker in crew]
        try:
            yield Bench(context, crew, sides)
        finally:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Side.stop, (side for own in sides for side in own)))
