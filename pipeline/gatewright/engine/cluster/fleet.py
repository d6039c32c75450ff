"""The connection to Dask's scheduler, and the workers that come and go during a run."""

import gc
import logging
import threading
import time
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from gatewright.engine.cluster.depot import Depot
from gatewright.engine.cluster.messages import Run
from gatewright.engine.cluster.site import Lost, Site
from gatewright.engine.cluster.snapshot import Snapshot
from gatewright.model.findings import Finding, Refusal

CONNECT_SECONDS = 5
GRACE = 30  # seconds without any worker, in which one may start or restart
_OPENINGS = 3  # of one worker in one run
T = TypeVar("T")


def dial(address: str) -> Any:
    """A Dask client. Raises Refusal."""
    try:
        import distributed
    except ImportError:
        message, hint = "--cluster needs Dask", "install it: pip install 'gatewright[cluster]'"
        raise Refusal(Finding("cluster/not-installed", message, hint=hint)) from None
    gc.enable()  # a run turns it off, but Dask makes cycles for as long as it lives
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    logging.getLogger("tornado").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="distributed")
    try:
        client: Any = distributed.Client
        return client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # OSError, or whatever Dask makes of a bad address or certificate
        message = f"cannot reach a Dask scheduler at {address}: {_words(error)}"
        hint = "give the address that `dask scheduler` prints; tls:// needs a certificate too"
        raise Refusal(Finding("cluster/unreachable", message, hint=hint)) from None


def _words(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


def in_background(site: Site, work: Callable[[], T], then: Callable[[], object]) -> "Future[T]":
    """If `work` fails, the site is given up. A daemon, as a call to a dead worker can hang."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # Dask raises many kinds, and all mean the same here
            known = isinstance(error, Lost) or getattr(error, "filename", None)
            site.give_up(_words(error) if known else f"it was lost ({type(error).__name__})")
        then()

    threading.Thread(target=run, daemon=True).start()
    return future


class Fleet:
    def __init__(self, client: Any, snapshot: Snapshot, run: Run, depot: Depot) -> None:
        self.client, self.snapshot, self.run, self.depot = client, snapshot, run, depot
        self.sites: list[Site] = []
        self.news = threading.Event()  # set whenever something may have changed
        self.closed = threading.Event()
        self.openings: Counter[str] = Counter()
        self.hopeless = ""  # why no worker will come
        self.hope_until = time.monotonic() + GRACE
        self.surveyed = False
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def ready(self) -> list[Site]:
        return [site for site in self.sites if site.ready and not site.lost]

    def gathered(self) -> bool:
        """Whether a worker is ready, and each of the others is too or is busy for someone else."""
        sites = self.sites
        return (
            self.surveyed and bool(self.ready) and all(s.ready or s.lost or s.queued for s in sites)
        )

    def despair(self) -> str:
        """Why there is no point in waiting for a worker; nothing while there is."""
        if any(not site.lost for site in self.sites):
            self.hope_until = time.monotonic() + GRACE
            return ""
        late = time.monotonic() > self.hope_until
        return self.hopeless or f"the cluster has had no worker for {GRACE}s" * late

    def warnings(self) -> list[str]:
        return list(dict.fromkeys(f"worker {s.name}: {s.lost}" for s in self.sites if s.lost))

    def _watch(self) -> None:
        while True:
            try:
                self._survey(self.client.nthreads())
            except Exception:
                self.hopeless = "the connection to the scheduler was lost"
                for site in self.sites if not self.closed.is_set() else ():
                    site.give_up(self.hopeless)
                return
            if self.closed.wait(0.25):
                return

    def _survey(self, threads: dict[str, int]) -> None:
        if self.client.status != "running":
            raise OSError
        latest = {site.address: site for site in self.sites}
        for site in (site for site in latest.values() if not site.lost):
            if site.address not in threads:
                site.give_up("it left the cluster")
        # One that has worked gets a new agent. One that never could would only fail again.
        worn = {a for a, s in latest.items() if not s.ready or self.openings[a] >= _OPENINGS}
        new = [a for a in threads if a not in latest or (latest[a].lost and a not in worn)]
        about = self.client.sync(self.client.scheduler.identity, n_workers=-1) if new else {}
        for address in new:
            name = str(about["workers"].get(address, {}).get("name", address))
            site = latest[address] = Site(self.client, address, name, threads[address], self.depot)
            self.openings[address] += 1
            self.sites = [*self.sites, site]
            in_background(site, partial(site.open, self.snapshot, self.run), self.news.set)
        useless = threads and all(a in worn and latest[a].lost for a in threads)
        self.hopeless = self.warnings()[-1] if useless else ""
        self.surveyed = True

    def close(self, hurry: Callable[[], object]) -> list[str]:
        """Ends the workers' processes, waits for that, and gives the warnings."""
        found, began = self.warnings(), time.monotonic()
        closing = {s: in_background(s, partial(s.call, "close"), self.news.set) for s in self.ready}
        while not all(future.done() or site.lost for site, future in closing.items()):
            if hurry() and time.monotonic() - began > 2 * CONNECT_SECONDS:
                break
            self.pause(0.1)
        self.closed.set()
        for site, future in closing.items():
            found += [f"worker {site.name}: {w}" for w in future.result()] if future.done() else []
        with suppress(Exception):
            self.client.close(timeout=CONNECT_SECONDS)
        return found

    def pause(self, seconds: float) -> None:
        self.news.wait(seconds)
        self.news.clear()
