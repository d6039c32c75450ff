"""One run, from the command line to the exit status."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

from gatewright.engine import plan, record
from gatewright.engine.checkout import Checkout
from gatewright.engine.display import Display, say
from gatewright.engine.dodo import Dodo
from gatewright.engine.flags import Flags, wrong
from gatewright.engine.keys import Keys
from gatewright.engine.local import DEPENDS, Local, forecast
from gatewright.engine.project import manifest_with
from gatewright.engine.publish import publish
from gatewright.engine.reuse import Finder
from gatewright.engine.scheduler import Executor, Scheduler
from gatewright.model.findings import Refusal
from gatewright.model.outcome import ACCEPTED, Outcome
from gatewright.model.task import NESTED, STATE
from gatewright.workspace import git
from gatewright.workspace.masking import mask
from gatewright.workspace.signals import handling

INVALID = 3


def run(root: str, flags: Flags, dodo: Dodo) -> int:
    try:
        if flags.dry_run:
            return _dry_run(root, flags, dodo)
        with exclusive(root):
            return _Run(root, flags, dodo).to_the_end()
    except Refusal as refusal:
        return refuse(root, refusal, flags)


def refuse(root: str, refusal: Refusal, flags: Flags) -> int:
    """Even a run that never began replaces the last report, which may be green."""
    with _shield():
        say(str(refusal), error=True)
    if not flags.dry_run and not _nested(root):
        findings = [finding.to_json() for finding in refusal.findings]
        ending = {"status": "invalid", "exit": INVALID, "findings": findings, "tasks": {}}
        with suppress(OSError):
            publish(root, record.begin() | ending, "")
    return INVALID


def predict(root: str, flags: Flags, dodo: Dodo) -> tuple[Finder, dict[str, str]]:
    """Why each selected task would run."""
    flags = _with_base(root, flags._replace(dry_run=True))
    checkout = Checkout(root, manifest_with(root, dodo, remember=False))
    outcomes: dict[str, Outcome] = {}
    keys = Keys(checkout, flags, _plan(checkout, flags, dodo)[0], outcomes)
    executor = Local(keys, outcomes, 0, dodo)
    try:
        return executor.finder, dict(forecast(executor))
    finally:
        executor.close()


def _plan(checkout: Checkout, flags: Flags, dodo: Dodo) -> tuple[plan.Plan, record.Record]:
    """What to run, and what the record says of the other shards."""
    whole = plan.make(checkout.tasks, flags, dodo.default)
    if not flags.shard:
        return whole, {}
    from gatewright.engine.shards import take

    part, shard = take(checkout.tasks, whole, *flags.shard, checkout.root)
    return part, {"shard": shard}


def _dry_run(root: str, flags: Flags, dodo: Dodo) -> int:
    finder, reasons = predict(root, flags, dodo)
    keys = finder.keys
    names = [name for name in keys.plan.order if not keys.checkout.tasks[name].is_group]
    width = min(40, max(map(len, names), default=0))
    verbs = {name: "would run  " if name in reasons else "would reuse" for name in names}
    verbs |= {name: "may run    " for name, why in reasons.items() if why.startswith(DEPENDS)}
    lines = (f"{verbs[name]}  {name:<{width}}  {reasons.get(name, '')}".rstrip() for name in names)
    with _shield():
        say("\n".join(lines))
    return 0


class _Run:
    def __init__(self, root: str, flags: Flags, dodo: Dodo) -> None:
        self.began, self.record = time.monotonic(), record.begin()
        self.provenance = record.Provenance(root)
        self.root, self.dodo, self.flags = root, dodo, _with_base(root, flags)
        self.checkout = Checkout(root, manifest_with(root, dodo))
        self.plan, shard = _plan(self.checkout, flags, dodo)
        self.record |= shard
        self.outcomes: dict[str, Outcome] = {}
        self.warnings: list[str] = []
        self.signal = 0
        self.keys = Keys(self.checkout, self.flags, self.plan, self.outcomes)

    def to_the_end(self) -> int:
        checkout, flags = self.checkout, self.flags
        display = Display(self.root, checkout.tasks, self.plan, flags.verbosity)
        with handling(self._note), _shield():
            local = Local(self.keys, self.outcomes, self.began, self.dodo)
            local.before_first_start = self._announce
            executor: Executor = local
            if flags.cluster:
                from gatewright.engine.cluster import connect

                executor = connect(flags.cluster, local)
            order = self.plan.order
            scheduler = Scheduler(
                checkout.tasks, order, checkout.seconds, self.outcomes, executor, display
            )
            try:
                scheduler.run(flags.fail_fast, lambda: self.signal)
            finally:
                display.close()
            for task, finding in local.finder.overtaking.unplanned(order):
                self.outcomes[task.name] = self.outcomes[task.name].failing(finding)
            self._tidy(local)
            final = self._record(finished=True)
            display.summarise(final)
        whole = self.plan.selected == ["ci"] and not (flags.shard or flags.args or self.signal)
        if not _nested(self.root):
            try:
                publish(self.root, final, checkout.manifest.readme if whole else "")
            except OSError as error:
                _unpublish(self.root)
                say(f"warning: the reports could not be written: {error}", error=True)
        return int(final["exit"])

    def _note(self, number: int) -> None:
        self.signal = number

    def _announce(self) -> None:
        """From here on, SIGKILL leaves a report that says so."""
        if not _nested(self.root):
            try:
                publish(self.root, self._record(finished=False), "")
            except OSError:
                _unpublish(self.root)

    def _tidy(self, local: Local) -> None:
        self.warnings += local.warnings
        if local.local.added > 1:
            from gatewright.cache import pruning

            try:
                pruning.after_adding(local.local.folder, local.local.added, pruning.cap())
            except Refusal as refusal:
                self.warnings.append(refusal.findings[0].message)
        if not _nested(self.root):
            with suppress(OSError):
                self.checkout.save()
                for name in os.listdir(f"{self.root}/{STATE}/tmp"):
                    os.unlink(f"{self.root}/{STATE}/tmp/{name}")

    def _record(self, finished: bool) -> record.Record:
        flags, secrets = self.flags, self.keys.secrets
        waiting = dict.fromkeys(self.plan.order, Outcome("cancelled", "the run did not finish"))
        fields = {
            "manifest": self.checkout.manifest.digest,
            "selected": self.plan.selected,
            "args": mask(flags.args, secrets),
            "base": flags.base,
            "jobs": flags.jobs,
            "warnings": mask(self.warnings, secrets),
            "tasks": record.tasks(self.checkout.tasks, waiting | self.outcomes),
        }
        result = self.record | self.provenance.result() | {k: v for k, v in fields.items() if v}
        if not finished:
            return result
        passed = all(outcome.status in ACCEPTED for outcome in self.outcomes.values())
        return result | {
            "status": "interrupted" if self.signal else "passed" if passed else "failed",
            "exit": 128 + self.signal if self.signal else 0 if passed else 1,
            "seconds": round(time.monotonic() - self.began, 3),
        }


def _unpublish(root: str) -> None:
    """On a full disk, no report is better than the last run's."""
    for name in ("run.json", "report.html", "junit.xml"):
        with suppress(OSError):
            os.unlink(f"{root}/{STATE}/{name}")


def _nested(root: str) -> bool:
    """Whether a task of a run in this same checkout started us. That run owns the state."""
    return os.environ.get(NESTED) == root


def _with_base(root: str, flags: Flags) -> Flags:
    if flags.base and not git.commit(root, flags.base):
        hint = git.UNSHALLOW if git.is_shallow(root) else "check its spelling, or fetch it"
        raise wrong(f"--base names no commit: '{flags.base}'", hint)
    if flags.base or not os.environ.get("GITHUB_ACTIONS"):
        return flags
    from gatewright.engine import github

    return flags._replace(base=github.base(root))


def _shield() -> AbstractContextManager[None]:
    if not os.environ.get("GITHUB_ACTIONS"):
        return nullcontext()
    from gatewright.engine import github

    return github.shield()


@contextmanager
def exclusive(root: str) -> Iterator[None]:
    """Two runs in one checkout would clear each other's outputs, so the second waits."""
    folder = f"{root}/{STATE}"
    with ExitStack() as stack:
        if not os.path.isdir(f"{folder}/tmp"):
            os.makedirs(f"{folder}/tmp", exist_ok=True)
            with open(f"{folder}/.gitignore", "w") as ignore:
                ignore.write("*\n")
        if not _nested(root):
            # Supervisors inherit the lock, so it is held until the last process is gone.
            lock = stack.enter_context(open(f"{folder}/lock", "ab", buffering=0))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say("waiting for another run in this checkout", error=True)
                fcntl.flock(lock, fcntl.LOCK_EX)
        yield
