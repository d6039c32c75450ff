"""The order of a mutation run: controls, shortcuts, whole runs, and the control again."""

import os
from collections.abc import Callable, Sequence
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

_POISON = b"\n)( a syntax error in every language\n"


def run(context: Context, mutants: Sequence[Mutant], shortcuts: bool) -> dict[str, Result]:
    """Each mutant's result, by id. Raises Refusal if a control fails."""
    paths = sorted({path for mutant in mutants for path in mutant.paths})
    probed = [mutant for mutant in mutants if shortcuts and shortcut.applies(mutant)]
    count = min(context.task.settings.get("workers", context.jobs), context.jobs, len(mutants))
    with workers.hire(context, count) as crew:
        suites = _together(crew, lambda worker: suite.prepare(worker, paths), "copies")
        control, survey = _open(suites, probed)
        if not (survey and survey.reached):
            _prove_copy_is_run(suites[0], [p for p in paths if p.endswith(".py")])
        _prove_copy_is_run(suites[0], [p for p in paths if not p.endswith(".py")])
        limit = crew[0].timeout or 10 + 5 * control.seconds
        if control.seconds >= limit:
            message = "the unchanged tests take longer than this, so every mutant would time out"
            hint = f"raise it well above {show_seconds(control.seconds)}, or remove it"
            _refuse(suites[0], "case_timeout", message, hint)
        results: dict[str, Result] = {}
        if survey:
            results |= shortcut.untouched(probed, survey)
            kills = _together(
                crew, lambda w: shortcut.kills(suites[w.number], probed, survey, count, limit)
            )
            results |= {name: Result(Fate.KILLED) for names in kills for name in names}
        rest = [mutant for mutant in mutants if mutant.id not in results]
        return results | _whole_runs(suites, rest, limit, control)


def _together(
    crew: list[workers.Worker], job: Callable[[workers.Worker], R], label: str = "test runs"
) -> list[R]:
    """Each worker's result of one job, all run at the same time."""
    done = dict(workers.attempt_all(crew, range(len(crew)), lambda _, n: job(crew[n]), label))
    return [done[n] for n in range(len(crew))]


def _open(suites: list[Suite], probed: Sequence[Mutant]) -> tuple[Run, shortcut.Survey | None]:
    """The tests must pass unchanged in every copy at once: a clash over a port is not a kill."""
    if probed:
        # The probes change no behaviour, so a survey that passes is its copy's control.
        crew, first = [each.worker for each in suites], suites[0]
        survey, *runs = _together(
            crew, lambda w: suites[w.number].run() if w.number else shortcut.survey(first, probed)
        )
        if isinstance(survey, shortcut.Survey) and all(
            isinstance(r, Run) and r.done.ok for r in runs
        ):
            return survey.run, survey
    return _control(suites, _FAILS_UNCHANGED), None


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


def _control(suites: list[Suite], failure: tuple[str, str], limit: float | None = None) -> Run:
    by_number = {each.worker.number: each for each in suites}
    runs = _together([each.worker for each in suites], lambda w: by_number[w.number].run(limit))
    for run in runs:
        if not run.done.ok:
            _refuse(suites[0], "test" if run.built else "build", *failure, run.done.tail(30))
    return max(runs, key=lambda run: run.seconds)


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
