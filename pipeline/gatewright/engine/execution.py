"""Runs tasks on this machine, and stores the results that can be vouched for."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

from gatewright.cache import results
from gatewright.cache.outputs import capture
from gatewright.cache.results import Output, Result, Shape, Unusable
from gatewright.engine import jobs, judging, keys, observed, outputs
from gatewright.engine.effects import Effects, Snapshot, moved
from gatewright.engine.explain import latest_key
from gatewright.engine.pool import Pool
from gatewright.engine.reuse import Finder, unobservable
from gatewright.engine.surroundings import Machine
from gatewright.engine.unobserved import Sweeper
from gatewright.model.findings import Finding
from gatewright.model.outcome import Outcome
from gatewright.model.task import Task
from gatewright.workspace import channel, contents, supervisor
from gatewright.workspace.masking import mask
from gatewright.workspace.places import show
from gatewright.workspace.stamps import look, stamp

_KEPT = ("tests", "checks", "notes", "tables", "facts")  # of its details, a reused task shows these
_FROM_LAST_RUN = {"--lf", "--last-failed", "--sw", "--stepwise", "--testmon", "--onlyFailures"}


class _Started(NamedTuple):
    task: Task
    reason: str
    at: float
    mode: str  # "observed", "conservative", or "" if nothing will be keyed on it
    inputs: Snapshot | None
    staying: dict[str, tuple[int, str]]  # the stamp and state of each output that git tracks
    notes: list[str]
    moment: int  # see `Overtaking`


class _Made(NamedTuple):
    outputs: dict[str, Output]
    untouched: dict[str, str]
    embeds_root: bool
    problem: str


class Execution:
    def __init__(self, finder: Finder, outcomes: dict[str, Outcome], began: float) -> None:
        self.finder, self.keys, self.checkout = finder, finder.keys, finder.checkout
        self.outcomes, self.began, self.root = outcomes, began, finder.checkout.root
        self.pool, self.sweeper = Pool(), Sweeper(self.keys)
        self.running: dict[str, _Started] = {}
        self.failed_to_start: dict[str, Outcome] = {}
        # For each running task of dodo.py, what makes an outcome of its result.
        self.foreign: dict[str, Callable[[dict[str, Any] | None], Outcome]] = {}
        self.arrived: dict[str, dict[str, Any] | None] = {}
        self.summarised: set[str] = set()

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.checkout)

    def start(self, task: Task, reason: str, observe: bool = True) -> None:
        mode = "observed" if observe and not unobservable(task) else "conservative"
        if task.cache is False and mode != "observed" and task.name not in self.keys.plan.needed:
            mode = ""
        if self.checkout.files.mtimes.freshen():
            self.keys.forget()
            self.sweeper.outdated = True
        # If the run is killed, the next one must not describe an older result as the last.
        self.checkout.last[task.name] = "", "its last run did not finish"
        try:
            staying, notes = outputs.clear(self.checkout, task)
            job = jobs.build(self.keys, task, self.finder.local.folder, mode == "observed")
            if task.kind:
                with suppress(OSError):
                    self.finder.local.prepare()
        except OSError as error:
            problem = Finding("task/start", f"it could not be started: {error}")
            self.failed_to_start[task.name] = Outcome("failed", reason).failing(problem)
            return
        if not observe:
            notes.append("it failed as a signal disturbed observation, so it ran again unobserved")
        if mode == "conservative":
            self.sweeper.launch(task)
        inputs = None
        if task.inputs and mode:
            inputs = Snapshot.take(self.checkout.files, self.keys.tree.inputs(task))
        at = time.monotonic() - self.began
        moment = self.finder.overtaking.moment
        self.running[task.name] = _Started(task, reason, at, mode, inputs, staying, notes, moment)
        self.pool.submit(mode if mode == "observed" else "", self._server(mode), task.name, (*job,))

    def _server(self, mode: str) -> Callable[[int, int], None]:
        if mode != "observed":
            return lambda jobs, results: supervisor.serve(jobs, partial(channel.send, results))
        from gatewright.workspace.observe.tracer import serve

        return partial(serve, state=partial(contents.state, self.checkout.places.portable))

    def wait(self, seconds: float) -> dict[str, Outcome | None]:
        """Names a task first with None, so that the next can start before this one is stored."""
        ended: dict[str, Outcome | None] = dict(self.failed_to_start)
        arrived, self.arrived, self.failed_to_start = self.arrived, {}, {}
        if not (ended or arrived):
            self.arrived = self.pool.wait(seconds)
            if self.arrived:
                self.keys.forget()
                self.sweeper.outdated = True
            return dict.fromkeys(self.arrived)
        for name, ran in arrived.items():
            if name in self.foreign:
                ended[name] = self.foreign.pop(name)(ran)
                continue
            started = self.running.pop(name)
            if (
                ran
                and ran["exit"]
                and not ran["timed_out"]
                and ran.get("trace", {}).get("disturbed")
            ):
                self.start(started.task, started.reason, observe=False)
            else:
                ended[name] = self._finish(started, ran or {"exit": -9})
        return ended

    def _finish(self, started: _Started, ran: dict[str, Any]) -> Outcome:
        task, name = started.task, started.task.name
        paths = outputs.existing(self.root, task)
        before = {path: was for path, (was, _) in started.staying.items()}
        written = [p for p in paths if before.get(p) != stamp(look(f"{self.root}/{p}"))]
        outcome = judging.judge(self.root, task, ran, written, self.outcomes)
        details = mask(outcome.details, self.keys.secrets) | {"start": round(started.at, 3)}
        details |= {"key": started.mode} if started.mode else {}
        outcome = outcome._replace(reason=started.reason, details=details)
        self.checkout.seconds[name] = details.get("seconds", 0)
        self.checkout.last[name] = "", "it failed last time"
        if outcome.status == "failed" and not ran.get("timed_out"):
            for digest in self.finder.matched.get(name, ()):
                with suppress(OSError):
                    results.refute(self.finder.store, digest)
        made = self._capture(task, outcome, paths, written, bool(started.mode))
        gone = self.checkout.made.get(name, {}).keys() - paths
        self.checkout.made[name] = {path: output.state for path, output in made.outputs.items()}
        self.finder.overtaking.wrote(name, gone.union(written))
        changed = []
        if started.inputs:
            now = self.keys.tree.inputs(task)
            changed = [show(*place) for place in moved(self.checkout.files, started.inputs, now)]

        # Unobserved, it may have read them first, as a formatter does.
        rewritten = [
            path
            for path, (_, state) in started.staying.items()
            if started.mode == "conservative" and self.checkout.files.state_of(path) != state
        ]
        if rewritten:
            made = made._replace(problem=f"{rewritten[0]}, which git tracks, changed while it ran")

        def settle(effects: Effects) -> None:
            late = self.checkout.files.mtimes.freshen()  # too late for this task's tools
            effects = effects._replace(changed=[*changed, *late, *effects.changed])
            settled = self._settle(started, outcome, made, effects).adding("notes", started.notes)
            self.outcomes[name] = judging.expecting(task, settled)

        # Until a sweep settles it, this is what dependants see: enough to miss on, never to hit.
        self.outcomes[name] = judging.expecting(task, outcome._replace(lineage=os.urandom(8).hex()))
        if "trace" in ran:
            sorter = observed.Sorter(self.machine, task, ran["trace"])
            effects = sorter.effects()
            self._summarise(lambda: sorter.snapshot, effects.found[keys.READS], outcome)
            settle(effects)
        elif started.mode == "conservative":
            self.sweeper.end(task, os.path.exists(jobs.scratch(self.root, name, "git")), settle)
            self.sweeper.outdated = True
            if self.sweeper.due() or task.junit or task.coverage:
                self.sweeper.sweep()
        return self.outcomes[name]

    def _capture(
        self, task: Task, outcome: Outcome, paths: list[str], written: list[str], keyed: bool
    ) -> _Made:
        files, log, fresh = self.checkout.files, outcome.details.get("log", ""), set(written)
        # A tracked file that the task left alone may be somebody's work: never restore over it.
        untouched = {path: files.state_of(path) for path in paths if path not in fresh}
        stored = {p: Output(files.state_of(p), 0, "", 0) for p in written + [log] * bool(log)}
        embeds = False
        if outcome.status != "passed" or task.cache is False or not keyed:
            return _Made(stored, untouched, embeds, "")
        try:
            for path, output in stored.items():
                secrets = self.keys.secrets if path != log else []
                stored[path], holds = capture(
                    self.finder.store, self.root, path, output.state, secrets
                )
                embeds |= holds and path != log
        except OSError as error:
            return _Made(stored, untouched, embeds, f"the cache failed: {error.strerror or error}")
        except Unusable as error:
            return _Made(stored, untouched, embeds, str(error))
        return _Made(stored, untouched, embeds, "")

    def _settle(
        self, started: _Started, outcome: Outcome, made: _Made, effects: Effects
    ) -> Outcome:
        task, checkout = started.task, self.checkout
        left = effects.products | effects.incidental
        known = checkout.products.get(task.name, {}).items()
        kept = {path: state for path, state in known if os.path.lexists(f"{self.root}/{path}")}
        checkout.learn_products(task.name, kept | {p: state for p, state in left.items() if state})
        asked_base = bool(task.kind) and os.path.exists(jobs.scratch(self.root, task.name, "base"))
        also = effects.shape.also + [keys.CHECKOUT] * made.embeds_root + [keys.BASE] * asked_base
        shape = Shape(effects.shape.files, also)
        found = effects.found | self.keys.upstream(task, shape.files) | self.keys.extras(shape.also)
        if started.inputs:
            found[keys.INPUTS] = (inputs := started.inputs).digest
            self._summarise(lambda: inputs, inputs.digest, outcome)
        outcome = outcome.adding("notes", list(effects.notes))
        details = {name: outcome.details[name] for name in _KEPT if name in outcome.details}
        details["saved"] = outcome.details.get("seconds", 0)
        products = effects.products | made.untouched
        declared = self.keys.declared(task)
        result = Result(declared, found, made.outputs, products, effects.incidental, details)
        self.finder.overtaking.wrote(task.name, [*effects.products, *effects.edited])
        self.finder.overtaking.read(task.name, started.moment, shape, result, effects.changed)
        outcome = outcome._replace(
            details={**outcome.details, "fingerprint": result.fingerprint.digest},
            lineage=self.keys.lineage(task, result, outputs.log_path(task)),
            outdated_by=next((path for path in effects.changed if path in checkout.tracked), ""),
        )
        if outcome.status != "passed" or task.cache is False:
            return outcome
        problem = (
            made.problem
            or _obstacle(task, self.keys.args(task), effects)
            or self._save(task, shape, result)
        )
        if problem:
            checkout.last[task.name] = "", f"last time {problem}"
            return outcome.adding("notes", [f"not stored: {problem}"])
        checkout.last[task.name] = result.fingerprint.digest, ""
        return outcome

    def _save(self, task: Task, shape: Shape, result: Result) -> str:
        try:
            results.save(self.finder.store, shape, result)
            digest = result.fingerprint.digest
            self.finder.local.put(latest_key(result.declared), digest.encode(), {})
        except OSError as error:
            return f"the cache failed: {error.strerror or error}"
        if digest := result.found.get(keys.TREE, ""):
            take = lambda: Snapshot.take(self.checkout.files, self.keys.tree.everything(task))  # noqa: E731
            self._summarise(take, digest, Outcome("passed"))
        return ""

    def _summarise(self, take: Callable[[], Snapshot], digest: str, outcome: Outcome) -> None:
        """Keep, on this machine only, what lets a later run name the file that changed."""
        if outcome.status == "passed" and digest not in self.summarised:
            self.summarised.add(digest)
            with suppress(OSError):
                self.finder.local.put(digest, take().summary(), {})

    def close(self) -> None:
        self.pool.close()
        self.checkout.times["last ran"] = time.time_ns()
        for name, started in self.running.items():
            paths = outputs.existing(self.root, started.task)
            self.checkout.made[name] = {path: self.checkout.files.state_of(path) for path in paths}
            seconds, log = (
                time.monotonic() - self.began - started.at,
                outputs.log_path(started.task),
            )
            details: dict[str, Any] = {"start": round(started.at, 3), "seconds": round(seconds, 3)}
            details |= {"log": log} if os.path.exists(f"{self.root}/{log}") else {}
            self.outcomes[name] = Outcome("cancelled", "it was ended as it ran", details)
        if self.sweeper.pending:
            self.sweeper.sweep()


def _obstacle(task: Task, args: tuple[str, ...], effects: Effects) -> str:
    if effects.changed:
        nearest = min(effects.changed, key=lambda path: path[0] in "/~")
        return f"{nearest} changed while it ran"
    if flags := _FROM_LAST_RUN.intersection(" ".join([*task.steps, *args]).split()):
        return f"with {min(flags)}, the last run decides which tests are run"
    if effects.doubt and not task.cache:
        return f"{effects.doubt}; `cache: true` reuses it all the same"
    return ""
