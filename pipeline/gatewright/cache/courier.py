"""The process that talks to the shared cache: in parallel, and only while that is worth a wait."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from queue import SimpleQueue
from typing import Any

from gatewright.cache.exchange import MAX_RECORD, Exchange
from gatewright.cache.results import MAX_SHAPES
from gatewright.cache.server import CONNECTIONS, Down, Fault, Server, Unwritable
from gatewright.cache.store import LocalStore
from gatewright.workspace import channel

# The run's waiting uses up patience. The server earns it back, up to the full amount, by working.
PATIENCE = 3.0
_FOR_A_QUESTION, _FOR_AN_ANSWER, _FOR_A_BYTE = 0.25, 0.02, 1e-6


class Courier:
    def __init__(self, cache: str, address: str, token: str) -> None:
        self.patience, self.name, self.warning = PATIENCE, "the shared cache", ""
        self.down = self.unwritable = False
        self.lock = threading.Lock()
        # Work waits only for that of a pool further right, so no pool can starve itself.
        self.reads, self.shapes, self.records, self.blobs = (
            ThreadPoolExecutor(CONNECTIONS) for _ in range(4)
        )
        self.last_write: dict[str, Future[Any]] = {}
        self.uploads: dict[str, Future[Any]] = {}
        try:
            server = Server(address, token, self.moved)
        except Down as fault:
            self.note(fault)
        else:
            self.exchange = Exchange(server, LocalStore(cache))
            self.name += f" at {server.host}"

    def moved(self, size: int) -> None:
        self.earn(size * _FOR_A_BYTE if size else _FOR_AN_ANSWER)

    def earn(self, seconds: float) -> None:
        with self.lock:
            self.patience = min(PATIENCE, self.patience + seconds)

    def note(self, fault: Fault) -> None:
        """There is one warning: the first fault, or else the one that ended it all."""
        with self.lock:
            fatal = isinstance(fault, Down) and not self.down
            if fatal or not self.warning:
                self.warning = f"{self.name} {fault}"
            self.down |= fatal
            self.unwritable |= isinstance(fault, Down | Unwritable)

    def attempt(self, work: Callable[..., Any], *args: Any) -> Any:
        try:
            return None if self.down else work(*args)
        except Fault as fault:
            self.note(fault)
        return None

    def gather(self, futures: Iterable[Future[Any]]) -> list[Any]:
        """Their results, with None for those that the server did not earn the time for."""
        self.earn(_FOR_A_QUESTION)
        results = []
        for future in futures:
            while not (future.done() or self.down):
                began = time.monotonic()
                wait([future], 0.05)
                # Capped, because a stopped or starved process is not the server's fault.
                self.earn(-min(0.1, time.monotonic() - began))
                if self.patience < 0:
                    self.note(Down("is too slow, so the run went on without it"))
            results.append(future.result() if future.done() else None)
        return results

    def handle(self, kind: str, *args: Any) -> list[Any] | None:
        """The answer to a question. An upload has none."""
        if kind == "finish":
            return self.gather(self.last_write.values())
        if kind in ("records", "blobs"):
            fetch = self.fetch_record if kind == "records" else self.fetch_blob
            return self.gather([self.reads.submit(self.attempt, fetch, *i) for i in args[0]])
        key, send = args[0], self.send_result if kind == "result" else self.send_shape
        earlier = [self.last_write[key]] if key in self.last_write else []
        self.last_write[key] = self.records.submit(self.write, earlier, partial(send, *args))
        return None

    def fetch_blob(self, digest: str, size: int) -> bool:
        return self.exchange.fetch_blob(digest, size)

    def fetch_record(self, key: str, known: list[str]) -> list[bytes]:
        """A result, or the shapes that are not `known`."""
        files = self.exchange.entry(key)
        if "result" in files:
            return [] if known else [self.exchange.fetch_result(key, files["result"])]
        listed = list(files.items())[:MAX_SHAPES]
        new = [blob for name, blob in listed if name.removeprefix("shape/") not in known]
        # The newest is the likeliest to serve, so it may be as large as all the others together.
        limits = [MAX_RECORD // 2, *[MAX_RECORD // 2 // max(1, len(new) - 1)] * len(new)]
        fetch = partial(self.attempt, self.exchange.fetch_shape)
        return list(filter(None, self.shapes.map(fetch, new, limits)))

    def write(self, earlier: list[Future[Any]], send: Callable[[], None]) -> None:
        wait(earlier)  # a refutation must not be overtaken by the result that it refutes
        if not self.unwritable:
            self.attempt(send)

    def send_shape(self, key: str, line: bytes) -> None:
        self.exchange.send_shape(key, line)

    def send_result(self, key: str, body: bytes, blobs: dict[str, int]) -> None:
        blobs = {digest: size for digest, size in blobs.items() if size}
        with self.lock:
            for digest in blobs.keys() - self.uploads.keys():
                self.uploads[digest] = self.blobs.submit(self.send_blob, digest, blobs[digest])
        if all(self.uploads[digest].result() for digest in blobs):
            self.exchange.send_result(key, body, blobs)

    def send_blob(self, digest: str, size: int) -> bool:
        if not self.unwritable:
            self.attempt(self.exchange.send_blob, digest, size)
        return digest in self.exchange.sound


def main() -> None:
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        while message := channel.receive(0):
            inbox.put(message)
        os._exit(0)  # the run has ended, or has been killed

    threading.Thread(target=listen).start()
    try:
        courier = Courier(*inbox.get())
        while True:
            if (answer := courier.handle(*inbox.get())) is not None:
                channel.send(1, (answer, courier.warning, courier.down))
    except BaseException as error:
        # Only its type: the text of an error that nobody foresaw might hold credentials.
        if not isinstance(error, BrokenPipeError):
            warning = f"the shared cache could not be used: {type(error).__name__}"
            channel.send(1, ([], warning, True))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
