"""The order of a mutation run: controls, shortcuts, whole runs, and the control again."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NoReturn, TypeVar

from gatewright.kinds.context import Context
from gatewright.kinds.mutation import shortcut, suite
from gatewright.kinds.mutation.mutants import Mutant
from gatewright.kinds.mutation.suite import Fate, Result, Run, Suite
from gatewright.kinds.trial import workers
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import show_seconds
from gatewright.readers import syntax
from gatewright.workspace import scratch

R = TypeVar("R")
S = TypeVar("S")

_POISON = b"\n)( a syntax error in every language\n"


def run(context: Context, mutants: Sequence[Mutant], shortcuts: bool) -> dict[str, Result]:
    """Each mutant's result, by id. Raises Refusal if a control fails."""
    paths = sorted({path for mutant in mutants for path in mutant.paths})
    probed = [mutant for mutant in mutants if shortcuts and shortcut.applies(mutant)]
    count = min(context.task.settings.get("workers", context.jobs), context.jobs, len(mutants))
    with workers.hire(context, count) as crew:
        suites = _together(crew, lambda worker: suite.prepare(worker, paths))
        context.progress(0, len(mutants), "controls")
        surveys = _surveys(suites, probed)
        # The probes change no behaviour, so a survey that passes is its copy's control.
        runs = [each.run for each in surveys] or _control(suites, _FAILS_UNCHANGED)
        control = max(runs, key=lambda run: run.seconds)
        if not any(what in ("reached", "decided") for s in surveys for what, _ in s.logged):
            _prove_copy_is_run(suites[0], [p for p in paths if p.endswith(".py")])
        _prove_copy_is_run(suites[0], [p for p in paths if not p.endswith(".py")])
        limit = crew[0].timeout or 10 + 5 * control.seconds
        if control.seconds >= limit:
            message = "the unchanged tests take longer than this, so every mutant would time out"
            hint = f"raise it well above {show_seconds(control.seconds)}, or remove it"
            _refuse(suites[0], "case_timeout", message, hint)
        results = shortcut.results(probed, surveys) if surveys else {}
        rest = [mutant for mutant in mutants if mutant.id not in results]
        return results | _whole_runs(suites, rest, limit, control)


def _together(slots: Sequence[S], job: Callable[[S], R]) -> list[R]:
    """All at the same time: tests that clash over a port must show it in a control."""
    with ThreadPoolExecutor(len(slots)) as pool:
        return list(pool.map(job, slots))


def _surveys(suites: list[Suite], probed: Sequence[Mutant]) -> list[shortcut.Survey]:
    """One that passed for each copy, or none. A suite may bear the probes and not the plugin, as
    one that sets PYTHONPATH does; or neither, as one that reads its source may."""
    for shares in (len(suites), 0) if probed else ():
        surveys = _together(suites, partial(shortcut.survey, mutants=probed, shares=shares))
        if all(each.run.done.ok for each in surveys):
            return surveys
    return []


_FAILS_UNCHANGED = (
    "the tests fail in the scratch copy with nothing changed",
    "mend them; if they cannot run side by side set `workers: 1`, and if they need more memory "
    "raise `case_memory`",
)
_FAILS_AFTERWARDS = (
    "the tests no longer pass with nothing changed, so their failures on mutants prove nothing",
    "they are flaky, leave something behind that breaks their next run, or need a longer "
    "`case_timeout`",
)


def _control(
    suites: list[Suite], failure: tuple[str, str], limit: float | None = None
) -> list[Run]:
    runs = _together(suites, lambda each: each.run(limit))
    for run in runs:
        if not run.done.ok:
            _refuse(suites[0], "test" if run.built else "build", *failure, run.done.tail(30))
    return runs


def _prove_copy_is_run(copy: Suite, paths: Sequence[str]) -> None:
    """With a syntax error in every file of one language, the tests must fail."""
    sources = {path: copy.read(path) for path in paths if syntax.language_of(path)}
    for rust in (True, False):
        chosen = {p: s + _POISON for p, s in sources.items() if s and p.endswith(".rs") == rust}
        if not chosen:
            continue
        with scratch.changed(copy.root, chosen):
            passed = copy.run().done.ok
        if passed:
            first = next(iter(chosen))
            which = first if len(chosen) == 1 else f"every {os.path.splitext(first)[1]} file"
            message = f"the tests pass with a syntax error in {which}, so they do not run the copy"
            hint = "they never load this code, or load the original by an absolute path or install"
            _refuse(copy, "test", message, hint)


def _whole_runs(
    suites: list[Suite], mutants: Sequence[Mutant], limit: float, control: Run
) -> dict[str, Result]:
    killers: set[int] = set()

    def attempt(worker: workers.Worker, mutant: Mutant) -> Result:
        result = suites[worker.number].attempt(mutant, limit, control.done)
        killers.update([worker.number] if result.fate is Fate.KILLED else [])
        return result

    crew = [each.worker for each in suites]
    results = {m.id: result for m, result in workers.attempt_all(crew, mutants, attempt, "mutants")}
    if killers:
        # Under the mutants' limit, since running out of time counted as a kill.
        _control([suites[number] for number in sorted(killers)], _FAILS_AFTERWARDS, limit)
    return results


def _refuse(copy: Suite, key: str, message: str, hint: str, detail: str = "") -> NoReturn:
    where = copy.worker.context.where(key)
    raise Refusal(Finding("mutation/control", message, where, hint, detail))
