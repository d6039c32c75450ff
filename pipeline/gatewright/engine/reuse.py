"""Finds a result that still holds, and puts it in place."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

from gatewright.cache import results
from gatewright.cache.results import Result, Shape
from gatewright.cache.store import LocalStore, Store
from gatewright.engine import outputs
from gatewright.engine.keys import TREE, Keys
from gatewright.engine.overtaking import Overtaking
from gatewright.model.fingerprint import Fingerprint
from gatewright.model.outcome import Outcome
from gatewright.model.task import Task

if TYPE_CHECKING:
    from gatewright.cache.remote import Shared

FORGOTTEN = "it was forgotten"
_PRIVILEGED = frozenset(["sudo", "doas", "su", "pkexec"])


def is_cached(task: Task) -> bool:
    return bool(task.steps or task.kind) and task.cache is not False


def unobservable(task: Task) -> str:
    """Why the conservative key serves for this task; nothing if it is observed."""
    if not task.observe:
        return "`observe` is false"
    words = " ".join(task.steps).translate(str.maketrans(";&|()`", "      ")).split()
    if not _PRIVILEGED.isdisjoint(words):
        return "it gains privileges, which observation forbids"
    from gatewright.workspace.observe.seccomp import available

    return "" if available() else "this system cannot observe, or this run is inside another"


class Finder:
    def __init__(self, keys: Keys, local: LocalStore, shared: "Shared | None") -> None:
        self.keys, self.checkout, self.local, self.shared = keys, keys.checkout, local, shared
        self.store: Store = shared or local
        self.overtaking = Overtaking(keys)
        self._told: dict[object, list[str]] = {}
        self.reasons: dict[str, list[str]] = {}
        self._fetched: set[str] = set()
        self._begun: dict[str, tuple[Fingerprint, list[Shape], Iterator[Shape]]] = {}
        # Passes on record for the inputs that a task is about to run with.
        self.matched: dict[str, list[str]] = {}

    def prepare(self, tasks: list[Task]) -> None:
        """Look at all the files of the likeliest shapes at once, which a large tree repays."""
        for task in tasks:
            self._begin(task)
        newest = (shape.files for _, first, _ in self._begun.values() for shape in first)
        selections = [files for files in newest if files]
        if sum(map(len, selections)) > 1000 or len(selections) > 100:
            from gatewright.workspace.sharing import take_digests

            take_digests(self.checkout.files, selections, self.keys.flags.jobs)

    def _begin(self, task: Task) -> tuple[Fingerprint, list[Shape], Iterator[Shape]]:
        if task.name not in self._begun:
            declared = Fingerprint(self.keys.declared(task), {})
            shapes = results.shapes(self.local, declared.key)
            self._begun[task.name] = declared, list(islice(shapes, 1)), shapes
        return self._begun[task.name]

    def candidates(self, task: Task) -> Iterator[tuple[str, Shape, Result]]:
        """Results whose fingerprint is the task's present one."""
        declared, first, others = self._begin(task)
        del self._begun[task.name]
        for digest, shape in self._digests(task, declared, chain(first, others)):
            if result := results.load(self.local, digest):
                if shape is not first[0] and not self.keys.flags.dry_run:
                    with suppress(OSError):
                        results.promote(self.local, declared.key, shape)
                yield digest, shape, result
        if self.shared:
            if task.name not in self._fetched:
                self._fetch_ready(self.shared)
            shapes = results.shapes(self.shared, declared.key)
            for digest, shape in self._digests(task, declared, shapes):
                if result := results.load(self.shared, digest):
                    yield digest, shape, result

    def _digests(
        self, task: Task, declared: Fingerprint, shapes: Iterable[Shape]
    ) -> Iterator[tuple[str, Shape]]:
        for shape in shapes:
            # Observation sees reads outside `inputs`, so where it works it has the last word.
            if shape.files is not None or unobservable(task):
                yield declared._replace(found=self.keys.found(task, shape)).digest, shape

    def _fetch_ready(self, shared: "Shared") -> None:
        """Ask the server about every task that is ready, so that the round trips overlap."""
        outcomes, tasks = self.keys.outcomes, map(self.checkout.tasks.get, self.keys.plan.order)
        open_ = [t for t in tasks if t and is_cached(t) and t.name not in outcomes]
        declared = {t.name: Fingerprint(self.keys.declared(t), {}) for t in open_}
        if not self._fetched:
            shared.prefetch(fingerprint.key for fingerprint in declared.values())
        ready = [t for t in open_ if all(name in outcomes for name in t.waits_for)]
        ready = [task for task in ready if task.name not in self._fetched]
        self._fetched.update(task.name for task in ready)
        digests = [
            digest
            for task in ready
            for shapes in [results.shapes(shared, declared[task.name].key)]
            for digest, _ in self._digests(task, declared[task.name], shapes)
        ]
        shared.prefetch(digests)
        if not (self.keys.flags.dry_run or self.keys.flags.force):
            found = filter(None, (results.load(shared, digest) for digest in digests))
            shared.prefetch_blobs({d: size for result in found for d, size in result.blobs.items()})

    def may_hit(self, task: Task) -> bool:
        """Whether a result is on record for the task's own files, whatever it needs has left."""
        earlier = self.checkout.last.get(task.name, ("", ""))[0]
        if task.cache is False or not (self.shared or self._begin(task)[1]):
            return False
        if task.inputs or not unobservable(task) or not (last := results.load(self.local, earlier)):
            return True
        tree = self.keys.tree.digest(self.keys.tree.everything(task))
        return last.found.get(TREE) == tree or any(True for _ in self.candidates(task))

    def find(self, task: Task) -> Outcome | str:
        if task.cache is False:
            return "it is never cached"
        flags, checkout = self.keys.flags, self.checkout
        forgotten = checkout.last.get(task.name, ("", ""))[1] == FORGOTTEN
        reason = "--force" if flags.force else FORGOTTEN if forgotten else ""
        obstacle = ""
        self.matched[task.name] = []
        for digest, shape, result in self.candidates(task):
            self.matched[task.name].append(digest)
            if not reason and not (obstacle := self._missing(task, result)):
                outcome = self._restore(task, digest, shape, result)
                if isinstance(outcome, Outcome):
                    return outcome
                obstacle = outcome
        if reason or obstacle:
            return reason or obstacle
        from gatewright.engine.explain import explain

        first, *rest = self.reasons[task.name] = explain(self.keys, self.local, task, self._told)
        return f"{first}, and {len(rest)} more" if rest else first

    def _missing(self, task: Task, result: Result) -> str:
        plan = self.keys.plan
        wanted = result.incidental if task.name in plan.needed or task.name in plan.named else {}
        for path, state in (result.products | wanted).items():
            if (now := self.checkout.files.state_of(path)) != state:
                return f"{path}, which it makes, {'is not as it left it' if now else 'is missing'}"
        return ""

    def _restore(self, task: Task, digest: str, shape: Shape, result: Result) -> Outcome | str:
        checkout, log = self.checkout, outputs.log_path(task)
        try:
            dry = self.keys.flags.dry_run
            changed, notes = outputs.restore(checkout, self.store, task, result, dry)
        except OSError as error:
            return f"its stored outputs could not be restored: {error.strerror or error}"
        except results.Unusable as error:
            return str(error)
        if changed:
            self.keys.forget(changed)
            self.overtaking.wrote(task.name, changed)
        self.overtaking.read(task.name, self.overtaking.moment, shape, result)
        self.local.used(digest)
        checkout.last[task.name] = digest, ""
        checkout.made[task.name] = {path: output.state for path, output in result.outputs.items()}
        if result.products:
            checkout.learn_products(
                task.name, checkout.products.get(task.name, {}) | result.products
            )
        key = "conservative" if shape.files is None else "observed"
        details = result.details | {"fingerprint": digest, "key": key}
        checkout.seconds.setdefault(task.name, result.details.get("saved", 1.0))
        if log in result.outputs:
            details["log"] = log
        outcome = Outcome("reused", "", details, self.keys.lineage(task, result, log))
        return outcome.adding("notes", notes) if notes else outcome
