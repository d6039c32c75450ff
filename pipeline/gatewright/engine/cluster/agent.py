"""The process on a worker that runs one caller's tasks, with the worker's own keys and cache.

It ends, and so ends every task, when the pipe from the Dask worker closes.
"""

import os
import pickle
import select
import time
from contextlib import suppress
from typing import Any

from gatewright.cache import pruning
from gatewright.cache.results import Output
from gatewright.engine import outputs
from gatewright.engine.checkout import Checkout
from gatewright.engine.cluster.depot import Piece, Span, blobs_of
from gatewright.engine.cluster.messages import Answer, Blobs, Delivery, Run, Tree
from gatewright.engine.cluster.mirror import Mirror
from gatewright.engine.keys import Keys
from gatewright.engine.local import Local
from gatewright.engine.reuse import FORGOTTEN
from gatewright.model.findings import Refusal
from gatewright.model.outcome import Outcome
from gatewright.workspace import channel

_SMALL = 64 << 10
_DASKS_HASH_SEED = "6640"


class Agent:
    """Its public methods are the requests, in the order in which they come."""

    mirror: Mirror
    local: Local

    def __init__(self, replies: int) -> None:
        self.replies, self.request = replies, 0
        self.running: dict[str, int] = {}  # the request that each task answers
        self.outcomes: dict[str, Outcome] = {}

    def ping(self) -> bool:
        return True

    def offer(self, project: str, tree: Tree) -> tuple[Blobs, frozenset[str]]:
        self.mirror = Mirror(project, tree)
        return self.mirror.wants()

    def write(self, pieces: list[Piece]) -> bool:
        self.mirror.depot.write(pieces)
        return True

    def begin(self, pack: Output | None, run: Run) -> set[str]:
        """Gives the tasks that left a result here last time."""
        self.mirror.update(pack)
        os.chdir(self.mirror.root)
        # Dask sets this for itself, and it would hide from tests the disorder of sets.
        if os.environ.get("PYTHONHASHSEED") == _DASKS_HASH_SEED:
            del os.environ["PYTHONHASHSEED"]
        os.environ.update(run.variables)
        checkout = Checkout(self.mirror.root, run.manifest)
        checkout.last |= dict.fromkeys(run.forgotten, ("", FORGOTTEN))
        keys = Keys(checkout, run.flags, run.plan, self.outcomes)
        self.local = Local(keys, self.outcomes, time.monotonic(), None)
        return {name for name, (digest, _) in checkout.last.items() if digest}

    def obtain(self, name: str, earlier: dict[str, Delivery], may_run: bool) -> Answer | None:
        """Put what `earlier` tasks left in place, then reuse the task or start it."""
        keys, depot = self.local.keys, self.mirror.depot
        checkout = keys.checkout
        new = {n: delivery for n, delivery in earlier.items() if n not in self.outcomes}
        wanted = {path: o for delivery in new.values() for path, o in delivery.outputs.items()}
        if lacking := depot.lacks(checkout.root, wanted):
            return Answer(lacking)
        for other, delivery in new.items():
            if (task := checkout.tasks[other]).outputs:
                keys.forget(depot.install(checkout, task, delivery.outputs)[0])
            self.outcomes[other] = delivery.outcome
        answer = self.local.reuse(checkout.tasks[name])
        if isinstance(answer, Outcome):
            return self._deliver(name, answer)
        if not may_run:
            return Answer(reason=answer)
        self.running[name] = self.request
        self.local.start(checkout.tasks[name], answer)
        return None

    def progress(self, name: str) -> str:
        return self.local.progress(name)

    def read(self, spans: list[Span]) -> list[Piece]:
        return self.mirror.depot.read(spans)

    def close(self) -> list[str]:
        """Returns once every process of every task is gone. Gives the warnings."""
        self.running.clear()
        warnings = []
        if local := vars(self).pop("local", None):
            local.close()
            warnings = local.warnings
            with suppress(OSError, Refusal):
                local.keys.checkout.save()
                pruning.after_adding(local.local.folder, local.local.added, pruning.cap())
        if mirror := vars(self).pop("mirror", None):
            mirror.depot.close()
        return list(warnings)

    def _deliver(self, name: str, outcome: Outcome) -> Answer:
        checkout, depot = self.local.keys.checkout, self.mirror.depot
        self.outcomes[name] = outcome
        paths = outputs.existing(checkout.root, checkout.tasks[name])
        log = [outcome.details["log"]] if "log" in outcome.details else []
        made = depot.describe_outputs(checkout, paths + log)
        left = set(checkout.products.get(name, ()))
        undeclared = min(left, default=outcome.outdated_by)
        visible = left - checkout.ignored(left) if self.mirror.tree.history else set()
        if outcome.outdated_by:  # that is only the first of the tracked files that changed
            visible |= checkout.tracked
        edits = self.mirror.edits(visible.difference(paths))
        blobs = blobs_of(made.values())
        blobs = blobs if sum(blobs.values()) < _SMALL else blobs_of(made[p] for p in log)
        small = depot.read([(digest, 0, size) for digest, size in blobs.items() if size < _SMALL])
        return Answer(delivery=Delivery(outcome, made, undeclared, edits), small=tuple(small))

    def _collect(self) -> None:
        ended = {name: outcome for name, outcome in self.local.wait(0.01).items() if outcome}
        # The caller is told once, so what unobserved tasks did must be settled first.
        if ended and self.local.execution.sweeper.pending:
            self.local.execution.sweeper.sweep()
        for name, outcome in ended.items():
            settled = self.outcomes[name] if "start" in outcome.details else outcome
            self._reply(self.running.pop(name), self._deliver(name, settled))

    def _reply(self, request: int, value: Any) -> None:
        channel.send(self.replies, (request, pickle.dumps(value)))

    def _serve(self) -> None:
        while True:
            if self.running and not select.select([0], [], [], 0)[0]:
                self._collect()
                continue
            if not (message := channel.receive(0)):
                return
            self.request, (method, args) = message[0], pickle.loads(message[1])
            if (answer := getattr(self, method)(*args)) is not None:
                self._reply(self.request, answer)


def main() -> None:
    agent = Agent(os.dup(1))
    os.dup2(2, 1)
    try:
        agent._serve()
    except Exception as error:
        # Its last words, with which the relay answers whatever is still asked.
        with suppress(OSError):
            channel.send(agent.replies, (0, str(error).partition("\n")[0] or repr(error)))
    finally:
        agent.close()


if __name__ == "__main__":
    main()
