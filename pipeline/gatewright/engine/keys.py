"""Builds fingerprints. docs/fingerprint.md lists every part; keep the two in step."""

import os
import sys
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from gatewright import __version__
from gatewright.cache.results import Result, Shape
from gatewright.engine.checkout import Checkout
from gatewright.engine.flags import Flags
from gatewright.engine.plan import Plan
from gatewright.manifest import graph
from gatewright.model.outcome import Outcome
from gatewright.model.task import Task
from gatewright.workspace import environment, git, masking
from gatewright.workspace.byproducts import is_coverage_data, is_incidental
from gatewright.workspace.contents import short, state
from gatewright.workspace.digests import Selection, is_listed
from gatewright.workspace.stamps import look

if TYPE_CHECKING:
    from gatewright.engine.tree import Tree

DEFINITION, ARGUMENTS = "its definition", "its arguments"
READS, INPUTS, TREE = "what it read", "its inputs", "the work tree"
PROGRAMS, CHECKOUT = "the programs on PATH", "the checkout's path"
GIT_HEAD, GIT_INDEX, GIT_REFS = "git's HEAD", "git's index", "git's refs"
BUILDS = "cargo's build cache"  # only a mark that the task used it
BASE, NEEDS = "the base", "the result of "

_GIT_QUESTIONS = {
    # Every git command reads HEAD. On a branch, the commit is known only to those that read refs.
    GIT_HEAD: ["symbolic-ref --quiet HEAD"],
    GIT_INDEX: ["ls-files --stage -z"],
    GIT_REFS: ["rev-parse --is-shallow-repository --symbolic-full-name --all", "rev-parse --all"],
}


class Keys:
    def __init__(
        self, checkout: Checkout, flags: Flags, plan: Plan, outcomes: Mapping[str, Outcome]
    ) -> None:
        self.checkout, self.flags, self.plan, self.outcomes = checkout, flags, plan, outcomes
        self.outer = dict(os.environ)
        self._environments: dict[object, tuple[dict[str, str], dict[str, str]]] = {}
        self._git: dict[str, str] = {}
        self._machine = {
            "gatewright's version": __version__,
            "the platform": f"{sys.platform} {os.uname().machine}",
        }

    @cached_property
    def tree(self) -> "Tree":
        from gatewright.engine.tree import Tree

        return Tree(self.checkout)

    @cached_property
    def secrets(self) -> list[str]:
        """Every task's, because one task may print what another wrote down."""
        patterns = [name for task in self.checkout.tasks.values() for name in task.secrets]
        names = environment.select(self.outer, [*patterns, "GATEWRIGHT_REMOTE_TOKEN"])
        login = self.outer.get("GATEWRIGHT_REMOTE", "").partition("//")[2].rpartition("@")[0]
        return masking.forms([login.partition(":")[2], *(self.outer[name] for name in names)])

    def args(self, task: Task) -> tuple[str, ...]:
        return self.flags.args if task.name in self.plan.addressed else ()

    def environment(self, task: Task) -> tuple[dict[str, str], dict[str, str]]:
        """The variables that it inherits, and the part for each one that is keyed."""
        asked = environment.named_by(task), task.pass_env, task.secrets, tuple(task.env)
        if asked not in self._environments:
            passed, keyed = environment.build(self.outer, *asked[:3])
            parts = {f"${n}": self._portable(passed[n]) for n in keyed if n not in task.env}
            if index := passed.get("GIT_INDEX_FILE"):  # in a hook: what is about to be committed
                path = os.path.join(self.checkout.root, index)
                parts["$GIT_INDEX_FILE"] = state(bytes, path, look(path))
            self._environments[asked] = passed, parts
        return self._environments[asked]

    def _portable(self, text: str) -> str:
        return short(os.fsdecode(self.checkout.places.portable(os.fsencode(text))))[:16]

    def declared(self, task: Task) -> dict[str, str]:
        parts = self._machine | self.environment(task)[1]
        parts[DEFINITION] = self.checkout.manifest.definitions[task.name]
        if args := self.args(task):
            parts[ARGUMENTS] = short("\0".join(args))
        if task.kind:
            parts["gatewright's Python"] = self._portable(sys.executable)
        return parts

    def selections(self, task: Task, shape: Shape) -> dict[str, Selection]:
        """The parts that are made of files."""
        chosen: dict[str, Selection] = {} if shape.files is None else {READS: shape.files}
        if task.inputs:
            chosen[INPUTS] = self.tree.inputs(task)
        elif shape.files is None:
            chosen[TREE] = self.tree.everything(task)
        return chosen

    def found(self, task: Task, shape: Shape) -> dict[str, str]:
        parts = self.upstream(task, shape.files) | self.extras(shape.also)
        for name, selection in self.selections(task, shape).items():
            digest = self.checkout.files.digest if name == READS else self.tree.digest
            parts[name] = digest(selection)
        return parts | ({} if shape.files is not None else self.programs(task))

    def programs(self, task: Task) -> dict[str, str]:
        path = task.env.get("PATH") or self.outer.get("PATH", "")
        return {PROGRAMS: self.tree.programs(path, bool(task.kind))}

    def upstream(self, task: Task, reads: Selection | None) -> dict[str, str]:
        """`reads` is what it was seen to read, if it was observed."""
        observed, parts = reads is not None, {}
        if reads and task.waits_for and (listed := self._listed_products(task, reads)):
            parts["the products that it lists"] = short("\0".join(listed))
        for name in self._before(task):
            lineage = self.outcomes[name].lineage.split(" ")[0 if observed else -1]
            parts[NEEDS + name] = lineage + "?" * (self.outcomes[name].status == "pending")
        return parts

    def _listed_products(self, task: Task, reads: Selection) -> list[str]:
        """Listings leave out other tasks' ignored products, but a dependant wants them."""
        checkout = self.checkout
        earlier = graph.in_order(checkout.tasks, task.waits_for) if checkout.products else []
        return sorted(
            path
            for name in earlier
            for path in checkout.products.get(name, ())
            if is_listed(reads.get(f"./{path}".rpartition("/")[0], ""))
            and not is_incidental(path)
            and checkout.files.state_of(path)
        )

    def _before(self, task: Task) -> list[str]:
        """The tasks whose results it may use."""
        tasks = self.checkout.tasks
        names = graph.leaves(tasks, task.needs + task.sources) if task.waits_for else []
        ended = graph.leaves(tasks, task.after) if task.after else []
        return names + [n for n in ended if tasks[n].outputs or self.checkout.products.get(n)]

    def extras(self, names: Iterable[str]) -> dict[str, str]:
        plain = {CHECKOUT: self.checkout.root, BASE: self.flags.base or ""}
        return {
            name: short(plain[name]) if name in plain else self._ask_git(name) for name in names
        }

    def _ask_git(self, part: str) -> str:
        if part not in self._git and part in _GIT_QUESTIONS:
            root = self.checkout.root
            answer = b"".join(git.call(root, *q.split()).stdout for q in _GIT_QUESTIONS[part])
            detached = git.commit(root) if part == GIT_HEAD and not answer else ""
            self._git[part] = short(detached or os.fsdecode(answer))
        return self._git.get(part, "")

    def forget(self, paths: list[str] | None = None) -> None:
        """Say that these paths, or with None anything at all, may have changed."""
        self.checkout.files.forget(paths)
        if "tree" in self.__dict__:
            self.tree.forget()
            if paths and self.tree.scanned and not self.checkout.tracked.isdisjoint(paths):
                self.tree.scan(afresh=True)
        if paths is None:
            self._git.clear()

    def lineage(self, task: Task, result: Result, log: str) -> str:
        """What a dependant could meet of a task: one digest for observed ones, one for the rest.

        A task with `outputs` stands for them, so a re-run that makes the same files stops there.
        One without may have left anything anywhere, so it stands for its whole fingerprint; but an
        observed dependant is keyed on whatever it reads of that, outside cargo's build cache and
        coverage data.
        """
        outputs = [f"{p}\0{o.state}" for p, o in sorted(result.outputs.items()) if p != log]
        products = map("\0".join, sorted((result.products | result.incidental).items()))
        measured = any(map(is_coverage_data, result.incidental))
        whole = [result.fingerprint.digest] if measured or not task.declares else []
        unseen = whole if measured or BUILDS in result.found or READS not in result.found else []
        earlier = [self.outcomes[name].lineage.split(" ") for name in self._before(task)]
        seen = [*outputs, *unseen, *(digests[0] for digests in earlier)]
        rest = [*outputs, *whole, *products, *(digests[-1] for digests in earlier)]
        return " ".join(short("\0".join(words)) for words in (seen, rest))
