"""Places each task at a worker, and puts what comes back where a local run would have left it."""

import ipaddress
import time
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlsplit

from gatewright.cache.results import Unusable
from gatewright.engine import outputs
from gatewright.engine.cluster.depot import Depot
from gatewright.engine.cluster.errands import Errands
from gatewright.engine.cluster.fleet import Fleet, dial, in_background
from gatewright.engine.cluster.messages import Delivery, Run
from gatewright.engine.cluster.site import Site
from gatewright.engine.cluster.snapshot import Snapshot
from gatewright.engine.keys import Keys
from gatewright.engine.local import Local
from gatewright.engine.reuse import FORGOTTEN, is_cached
from gatewright.model.findings import Finding, Refusal
from gatewright.model.outcome import GOOD, Outcome
from gatewright.model.task import STATE, Task
from gatewright.workspace import environment
from gatewright.workspace.signals import noticing

MOST_LOSSES = 3  # after which the task itself is the likely cause
_LOOK_AHEAD = 32


class _Errand(NamedTuple):
    site: Site
    future: "Future[Delivery | str]"
    began: float
    threads: int


class Cluster:
    def __init__(self, address: str, local: Local) -> None:
        self.local, self.keys, self.checkout = local, local.keys, local.keys.checkout
        self.errands = Errands(self.checkout.root, self.checkout.tasks, local.outcomes)
        self.waiting: list[Task] = []
        self.running: dict[str, _Errand] = {}
        self.at_home: set[str] = set()  # dodo.py's
        self.lookups: dict[str, _Errand] = {}
        self.asked: set[str] = set()
        self.losses: Counter[str] = Counter()
        self.reports: dict[str, tuple[str, Future[str]]] = {}
        self.announced = False
        with ExitStack() as stack:
            stack.callback(local.close)
            self.signals = stack.enter_context(noticing())
            run, client = _describe(self.keys, address), dial(address)
            stack.callback(client.close)
            self.depot = Depot(f"{self.checkout.root}/{STATE}/cluster")
            stack.callback(self.depot.close)
            self.snapshot = Snapshot(self.keys, self.depot)
            self.fleet = Fleet(client, self.snapshot, run, self.depot)
            stack.callback(lambda: local.warnings.extend(self.fleet.close(lambda: self.signals)))
            while not (self.fleet.gathered() or self.signals):
                if why := self.fleet.despair():
                    hint = f"start one with `dask worker {address}`, where gatewright is installed"
                    raise Refusal(Finding("cluster/no-workers", why, hint=hint))
                self.fleet.pause(0.1)
            self.close = stack.pop_all().close

    @property
    def slots(self) -> int:
        return max(1, sum(site.threads for site in self.fleet.ready))

    def reuse(self, task: Task) -> Outcome | str:
        """Only a worker can say whether its result still holds, so ask those that had one."""
        if task.in_dodo:
            return self.local.reuse(task)
        if not is_cached(task) or self.keys.flags.force:
            return "--force" if is_cached(task) else "it is never cached"
        reason = ""
        for number, site in enumerate(self._remembering(task)):
            if not number and task.name not in self.lookups:
                self._look_ahead()
            errand = self.lookups.pop(task.name, None) or self._send(site, task, 0)
            while not (errand.future.done() or errand.site.lost or self.signals):
                self.fleet.pause(0.1)
            answer = errand.future.result() if errand.future.done() else ""
            if not isinstance(answer, str):
                return self._receive(task, errand, answer)
            reason = reason or answer
        return reason or "no worker has a result for it"

    def _remembering(self, task: Task) -> list[Site]:
        return [site for site in self.fleet.ready if task.name in site.remembers]

    def _look_ahead(self) -> None:
        """Ask about the tasks that will be decided next, so that the round trips overlap."""
        outcomes, tasks = self.local.outcomes, self.checkout.tasks
        skipped = outcomes, self.asked
        ready = (
            task
            for task in map(tasks.__getitem__, self.keys.plan.order)
            if not any(task.name in names for names in skipped)
            and all(name in outcomes and outcomes[name].status in GOOD for name in task.waits_for)
            and is_cached(task)
            and self._remembering(task)
        )
        for task in islice(ready, _LOOK_AHEAD):
            for site in self._remembering(task)[:1]:
                self.lookups[task.name] = self._send(site, task, 0)

    def start(self, task: Task, reason: str) -> None:
        if not self.announced:
            self.announced = True
            self.local.before_first_start()
        if task.in_dodo:
            self.at_home.add(task.name)
            self.local.start(task, reason)
        else:
            self.waiting.append(task)
            self._place()

    def _place(self) -> None:
        for task in list(self.waiting):
            ties = self.errands.ties(task)
            fitting = [site for site in self.fleet.ready if _fits(site, task, ties)]
            if site := min(fitting, key=partial(self._cost, task, ties), default=None):
                self.waiting.remove(task)
                self.running[task.name] = self._send(site, task, _threads(site, task))

    def _cost(self, task: Task, ties: tuple[str, ...], site: Site) -> tuple[float, ...]:
        repeats = sum(self.checkout.seconds.get(n, 0) + 0.1 for n in ties if n not in site.made)
        # Where it ran before, its tools' caches are warm.
        return repeats, site.taken / site.threads, task.name not in site.remembers

    def _send(self, site: Site, task: Task, threads: int) -> _Errand:
        """With no threads, it is only a look-up."""
        site.taken += threads
        self.asked.add(task.name)
        work = partial(self.errands.run, site, task, self.errands.ties(task), bool(threads))
        future = in_background(site, work, self.fleet.news.set)
        return _Errand(site, future, time.monotonic() - self.local.began, threads)

    def wait(self, seconds: float) -> dict[str, Outcome]:
        ended = self._collect()
        if not ended:
            self.fleet.pause(0.01 if self.at_home else seconds)
            ended = self._collect()
        return ended

    def _collect(self) -> dict[str, Outcome]:
        arrived = self.local.wait(0) if self.at_home else {}
        ended = {name: outcome for name, outcome in arrived.items() if outcome}
        for name, outcome in ended.items():
            self.at_home.remove(name)
            targets = outputs.existing(self.checkout.root, self.checkout.tasks[name])
            made = self.depot.describe_outputs(self.checkout, targets)
            self.errands.delivered[name] = Delivery(outcome, made)
        for name, errand in list(self.running.items()):
            task = self.checkout.tasks[name]
            if errand.future.done():
                answer = errand.future.result()
                assert not isinstance(answer, str)
                ended[name] = self._receive(task, errand, answer)
            elif not errand.site.lost:
                continue
            elif self.losses[name] + 1 < MOST_LOSSES:
                self.losses[name] += 1
                self.waiting.insert(0, task)
            else:
                message = f"{MOST_LOSSES} workers were lost while they ran it"
                ended[name] = _failure("lost", f"{message}; the last because {errand.site.lost}")
            errand.site.taken -= self.running.pop(name).threads
        if why := self.fleet.despair():
            ended |= {task.name: _failure("no-workers", why) for task in self.waiting}
            self.waiting.clear()
        self._place()
        return ended

    def _receive(self, task: Task, errand: _Errand, delivery: Delivery) -> Outcome:
        checkout, outcome = self.checkout, delivery.outcome
        details = {**outcome.details, "worker": errand.site.name}
        if "start" in details:
            details["start"] = round(errand.began, 3)
            checkout.seconds[task.name] = details.get("seconds", 0)
        outcome = outcome._replace(details=details)
        # A tracked file that the task left alone may have been edited here since it was sent.
        made = {p: o for p, o in delivery.outputs.items() if not self.snapshot.unchanged(p, o)}
        try:
            changed, notes = self.depot.install(checkout, task, made)
            self.keys.forget(changed)
            outcome = outcome.adding("notes", notes)
            for path in self.snapshot.take_back(delivery.edits, errand.site.token):
                note = f"its edit of {path} was dropped, because that file has changed here"
                outcome = outcome.adding("notes", [note])
        except (OSError, Unusable) as error:
            message = f"its outputs could not be brought back: {error}"
            outcome, made = outcome.failing(Finding("cluster/outputs", message)), {}
        forgotten = checkout.last.get(task.name) == ("", FORGOTTEN)
        if outcome.status == "failed" and (forgotten or self.keys.flags.force):
            # Another worker may hold a pass for these very inputs, which now proves nothing.
            checkout.last[task.name] = "", FORGOTTEN
        elif forgotten:
            checkout.last[task.name] = "", "it last ran on a cluster"
        self.errands.delivered[task.name] = delivery._replace(outcome=outcome, outputs=made)
        return outcome

    def overtaken(self) -> dict[str, tuple[str, str]]:
        return {}  # a worker's files are not ours to watch

    def progress(self, name: str) -> str:
        """The last answer, so that drawing never waits for the network."""
        if name not in self.running or not self.checkout.tasks[name].kind:
            return ""
        site, (shown, asking) = self.running[name].site, self.reports.get(name, ("", None))
        if not asking or asking.done():
            shown = asking.result() if asking else ""
            self.reports[name] = shown, in_background(site, partial(_progress, site, name), str)
        return shown


def _progress(site: Site, name: str) -> str:
    time.sleep(0.3)
    return str(site.call("progress", name))


def _threads(site: Site, task: Task) -> int:
    return min(task.cpus or site.threads, site.threads)


def _fits(site: Site, task: Task, ties: tuple[str, ...]) -> bool:
    # A repeat clears outputs that a running task may have been given.
    disturbs = any(name in site.given and name not in site.made for name in ties)
    return not site.taken or (not disturbs and site.taken + _threads(site, task) <= site.threads)


def _failure(code: str, message: str) -> Outcome:
    return Outcome("failed").failing(Finding(f"cluster/{code}", message))


def _describe(keys: Keys, address: str) -> Run:
    """Tasks get the variables that they ask for from here, and their tools' from the worker."""
    checkout, outer = keys.checkout, keys.outer
    tasks = [checkout.tasks[name] for name in keys.plan.order]
    machines = environment.select(outer, f"{environment.PLUMBING} {environment.TOOLCHAIN}".split())
    secrets = environment.select(outer, (name for task in tasks for name in task.secrets))
    asked = environment.select(outer, ["CI", *(name for task in tasks for name in task.pass_env)])
    given = {name for task in tasks for name in keys.environment(task)[0]}
    if secrets and not _is_private(address):
        message = f"the secret {min(secrets)} would cross the network unencrypted"
        raise Refusal(Finding("cluster/no-tls", message, hint="use a tls:// scheduler"))
    names = given - machines | given & (asked | secrets)
    forgotten = [name for name, (_, why) in checkout.last.items() if why == FORGOTTEN]
    return Run(checkout.manifest, keys.plan, keys.flags, {n: outer[n] for n in names}, forgotten)


def _is_private(address: str) -> bool:
    with suppress(ValueError):
        url = urlsplit(address if "://" in address else f"tcp://{address}")
        if url.scheme in ("tls", "wss") or url.hostname == "localhost":
            return True
        return ipaddress.ip_address(url.hostname or "").is_loopback
    return False
