"""`mutation`: could a check be deleted with the suite still green?"""

from collections import Counter
from collections.abc import Iterator

from gatewright.kinds import arguments
from gatewright.kinds.context import Context, Settings
from gatewright.kinds.mutation import mutants, trial
from gatewright.kinds.mutation.mutants import Mutant
from gatewright.kinds.mutation.suite import Fate, Result
from gatewright.kinds.trial import causes, known, options
from gatewright.model.checks import Check, Fact, Note, Passed, Table
from gatewright.model.findings import Finding
from gatewright.model.units import plural

Results = list[tuple[Mutant, Result]]

_NAMED = 10  # how many of the mutants that do not build get a note each


def check(settings: Settings, context: Context) -> Iterator[Check]:
    chosen, listed = options.parse(context), known.read(context)
    results = _results(context, chosen)
    if context.base and not results:
        yield Note(f"the lines changed since {context.base} hold no check")
        yield Passed()
    elif not results:
        message = (
            "its files hold no check to take away: no assertion, and no condition that rejects"
        )
        hint = "mend `files`, or name the project's own ways to reject in `errors`"
        yield Finding("gate/empty", message, context.where("files"), hint)
    failures = _survivors(results)
    judged = known.judge(context, listed, failures, _covers(context, chosen, results))
    for failure in judged.new:
        mend = "add a test whose input is wrong in this one way only; if none can exist,"
        hint = known.hint(context, failure.case, mend)
        yield causes.finding(context, "mutation/survived", [failure], hint)
    yield from judged.findings
    yield from _uncounted(context, results)
    yield Passed(sum(result.fate is Fate.KILLED for _, result in results) + len(judged.excused))
    if results:
        yield from _summary(results)


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    return (mutant.id for mutant in mutants.discover(context))


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    chosen = options.parse(context, *options.ACCEPTING)
    results = _results(context, chosen)
    yield from known.accept(context, chosen, _survivors(results), _covers(context, chosen, results))


def _results(context: Context, chosen: options.Options) -> Results:
    found = mutants.discover(context, only_changed=bool(context.base) and not chosen.cases)
    selected = list(options.select(context, chosen, found, lambda mutant: mutant.id))
    # A replay takes no shortcut, so that it can settle a doubt about one.
    results = trial.run(context, selected, shortcuts=not chosen.cases) if selected else {}
    return [(mutant, results[mutant.id]) for mutant in selected]


def _covers(context: Context, chosen: options.Options, results: Results) -> known.Covers:
    return {mutant.id for mutant, _ in results}.__contains__ if context.base else chosen.selects


def _survivors(results: Results) -> list[causes.Failure]:
    return [
        causes.Failure(
            mutant.id,
            f"the tests pass with {mutant.change}",
            mutant.location,
            "\n".join(filter(None, [mutant.diff(), result.remark])),
            seen="survives",
        )
        for mutant, result in results
        if result.fate is Fate.SURVIVED
    ]


def _uncounted(context: Context, results: Results) -> Iterator[Check]:
    """Types can make a guard impossible to remove. A patch that proves nothing must be mended."""
    unbuilt = [m for m, result in results if result.fate is Fate.UNBUILT and m.guard]
    for mutant in unbuilt[:_NAMED]:
        yield Note(f"does not build, so not counted: {mutant.id}")
    for mutant, result in results:
        detail = f"{result.remark}\nreplay: {options.replay(context, mutant.id)}"
        if result.fate is Fate.UNBUILT and not mutant.guard:
            message = "this patch does not apply, or what it makes does not build"
            hint = "write it again for today's code, or remove it"
            yield Finding("mutation/broken-patch", message, mutant.location, hint, detail)
        elif result.fate is Fate.MISKILLED:
            message = f"the tests fail with this patch, but never say '{mutant.killed_by}'"
            hint = "another check caught it first: isolate the one that was meant to"
            yield Finding("mutation/wrong-killer", message, mutant.location, hint, detail)


def _summary(results: Results) -> Iterator[Check]:
    shown = (Fate.KILLED, Fate.SURVIVED, Fate.UNBUILT)
    totals = Counter(result.fate for _, result in results)
    by_file = Counter((mutant.location.path, result.fate) for mutant, result in results)
    counts = ", ".join(f"{totals[fate]:,} {fate.value}" for fate in Fate if totals[fate])
    yield Note(f"{plural(len(results), 'mutant')}: {counts}")
    paths = dict.fromkeys(path for path, _ in by_file)
    rows = [[path, *(by_file[path, fate] for fate in shown)] for path in paths]
    yield Table("Mutants", ["file", *(fate.value for fate in shown)], rows)  # type: ignore[arg-type]
    yield Fact("mutants", {fate.name.lower(): totals[fate] for fate in Fate})
