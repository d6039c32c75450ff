"""One worker, as the caller sees it. These methods block, so each is called in a thread."""

import importlib.metadata
import os
import pickle
import threading
import time
from contextlib import suppress
from typing import Any

from gatewright import __version__
from gatewright.engine.cluster import relay
from gatewright.engine.cluster.depot import Depot, batches, blobs_of
from gatewright.engine.cluster.messages import Answer, Blobs, Delivery, Run
from gatewright.engine.cluster.snapshot import Snapshot

_BUSY_SECONDS = 3


class Lost(Exception):
    """Says why a worker is of no more use to this run."""


class Site:
    def __init__(self, client: Any, address: str, name: str, threads: int, depot: Depot) -> None:
        self.client, self.address, self.name, self.threads = client, address, name, threads
        self.depot, self.token = depot, os.urandom(8).hex()
        self.lease: Any = None
        self.queued = False  # behind another caller's tasks, so that its agent has not started
        self.ready = False
        self.lost = ""
        self.taken = 0  # threads
        self.remembers: set[str] = set()  # tasks that left a result here in an earlier run
        self.knows: set[str] = set()  # tasks whose outcome and outputs it has
        self.given: set[str] = set()  # and those that are at least on their way
        self.made: dict[str, Delivery] = {}  # tasks that it ran or reused itself
        self.sending = threading.Lock()

    def open(self, snapshot: Snapshot, run: Run) -> None:
        try:
            version = self._on_worker(importlib.metadata.version, "gatewright")
        except importlib.metadata.PackageNotFoundError:
            version = ""
        if version != __version__:
            has = f"gatewright {version}" if version else "no gatewright"
            raise Lost(f"it has {has}; install gatewright[cluster]=={__version__} there")
        self.lease = self._submit(relay.lease, "gatewright", self.token)
        began = time.monotonic()
        while self._on_worker(relay.call, self.token, _request("ping")) == relay.NOT_YET:
            self.queued = time.monotonic() - began > _BUSY_SECONDS
            if self.lease.done() or self.lost:
                raise Lost(self.lost or self.lease.result())
        self.queued = False
        lacking, had = self.call("offer", snapshot.project, snapshot.tree)
        pack = snapshot.pack(had)
        self.send(lacking | blobs_of([pack] if pack else []))
        flags = run.flags._replace(jobs=self.threads)
        self.remembers = self.call("begin", pack, run._replace(flags=flags))
        self.ready = True

    def obtain(self, name: str, earlier: dict[str, Delivery], may_run: bool) -> Answer:
        self.given.update(earlier)
        request = _request("obtain", name, earlier, may_run)
        while True:
            if may_run:
                raw = self._submit(relay.work, name, self.token, request).result()
            else:
                raw = self._on_worker(relay.call, self.token, request)
            answer: Answer = _opened(raw)
            if not answer.lacking:
                break
            # Whoever held the lock was probably sending the same blobs, so ask again first.
            waited = self.sending.locked()
            with self.sending:
                self.send({} if waited else answer.lacking)
        self.knows.update(earlier)
        if answer.delivery:
            self.depot.write(answer.small)
            self.made[name] = answer.delivery
            self.knows.add(name)
        return answer

    def send(self, blobs: Blobs) -> None:
        for batch in batches(blobs):
            pieces = self.depot.read(batch)
            if [len(piece[2]) for piece in pieces] != [span[2] for span in batch]:
                raise Lost("a file changed before it could be sent")
            self.call("write", pieces)

    def fetch(self, blobs: Blobs) -> None:
        for batch in batches(blobs):
            self.depot.write(self.call("read", batch))

    def call(self, method: str, *args: object) -> Any:
        return _opened(self._on_worker(relay.call, self.token, _request(method, *args)))

    def give_up(self, why: str) -> None:
        """If it is still there, it ends its tasks, so that none runs in two places."""
        self.lost = self.lost or why
        with suppress(Exception):
            self.lease.release()

    def _on_worker(self, function: Any, *args: object) -> Any:
        return self.client.run(function, *args, workers=[self.address])[self.address]

    def _submit(self, function: Any, label: str, *args: object) -> Any:
        key = f"{label}-{os.urandom(16).hex()}"
        return self.client.submit(function, *args, key=key, workers=[self.address])


def _request(method: str, *args: object) -> bytes:
    return pickle.dumps((method, args))


def _opened(raw: bytes | str) -> Any:
    if isinstance(raw, str):
        raise Lost(raw)
    return pickle.loads(raw)
