"""Holds a suite's results against a checked-in matrix, its Gherkin files and its other runtimes."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gatewright.kinds import arguments, ledger
from gatewright.kinds.conformance import matrix
from gatewright.kinds.conformance.matrix import accept
from gatewright.kinds.conformance.results import FAIL, PASS, SKIP, Result, Run, gather
from gatewright.kinds.conformance.scenarios import Key
from gatewright.kinds.context import Context, Settings
from gatewright.model.checks import Check, Fact, Note, Passed, Table
from gatewright.model.document import Document
from gatewright.model.findings import Finding, Location
from gatewright.model.units import plural

__all__ = ["accept", "check", "inventory"]

_DID = {PASS: "passes", FAIL: "fails", SKIP: "is skipped"}


def check(settings: Settings, context: Context) -> Iterator[Check]:
    arguments.parse(context)
    run = gather(settings, context)
    yield from _table(run)
    for key, where in run.scenarios.items():
        if key not in run.results:
            hint = "check the runner's paths, tags and filters"
            yield Finding("conformance/never-ran", f"{_name(key)} never ran", where, hint)
    for tag in run.unused_tags:
        message, where = f"no scenario tagged @{tag} is left out", context.where("skip_tags", tag)
        yield Finding("conformance/stale", message, where, "remove it")
    for key, results in run.results.items():
        if absent := [runtime for runtime in run.runtimes if runtime not in results]:
            message = f"{_name(key)} ran on {', '.join(results)} and not on {', '.join(absent)}"
            where = run.scenarios.get(key) or context.where("from")
            yield Finding("conformance/uneven", message, where, "run one suite on every runtime")
    if "ledger" not in settings:
        yield from _without_matrix(context, run)
    elif document := ledger.read(context, matrix.CONTRACT):
        yield from _against(context, run, document)
    else:
        message = f"{context.show(ledger.path(context))} does not exist"
        hint = f"start it with {_accept(context)}"
        yield Finding("conformance/no-ledger", message, context.where("ledger"), hint)


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    run = gather(settings, context)
    yield from map(_name, sorted(run.results.keys() | run.scenarios.keys()))


def _name(key: Key) -> str:
    return "::".join(key)


def _accept(context: Context, *flags: str) -> str:
    return f"`{ledger.accept_command(context, *flags)}`"


def _did(key: Key, results: dict[str, Result]) -> str:
    on = (_DID[r.status] + (f" on {runtime}" if runtime else "") for runtime, r in results.items())
    return f"{_name(key)} {' and '.join(on)}"


def _failure(
    context: Context, run: Run, key: Key, bad: dict[str, Result], code: str, why: str, hint: str
) -> Finding:
    _, case, folder = next(iter(bad.values()))
    source = Location(context.show(folder / case.file), case.line) if case.file else None
    where = run.scenarios.get(key) or source or context.where("ledger")
    return Finding(f"conformance/{code}", _did(key, bad) + why, where, hint, case.message[:2000])


def _without_matrix(context: Context, run: Run) -> Iterator[Check]:
    for key, results in run.results.items():
        bad = {runtime: result for runtime, result in results.items() if result.status != PASS}
        skipped = all(result.status == SKIP for result in results.values())
        if not bad:
            yield Passed(len(results))
        elif not skipped or key in run.scenarios:
            hint = "mend it, or record it in a `ledger`"
            yield _failure(context, run, key, bad, "not-passing", "", hint)


def _against(context: Context, run: Run, document: Document) -> Iterator[Check]:
    features = document.data.get("features", {})
    entries: dict[Key, Any] = {
        (feature, name): entry
        for feature, about in features.items()
        for name, entry in about.get("scenarios", {}).items()
    }
    # A supported feature that lists no scenarios promises them all.
    open_ended = {
        f for f, a in features.items() if a["status"] == "supported" and "scenarios" not in a
    }
    entries |= {key: PASS for key in run.results if key[0] in open_ended}
    ran = {feature for feature, _ in run.results}
    for feature, about in features.items():
        yield from _feature(context, document, feature, about, feature in ran)
    unlisted, listed, stale = ledger.reconcile(run.results, entries)
    regress = f"if that is meant, run {_accept(context, '--regressions')}"
    for key in stale:
        if key not in run.scenarios:
            where = document.locate(("features", key[0], "scenarios", key[1]))
            yield Finding("conformance/vanished", f"{_name(key)} no longer runs", where, regress)
    for key in listed:
        yield from _scenario(context, run, document, key, entries[key])
    new = 0
    for key in unlisted:
        if bad := {runtime: r for runtime, r in run.results[key].items() if r.status != PASS}:
            if features.get(key[0], {}).get("status") == "supported":
                why = ", in a feature marked supported"
                yield _failure(context, run, key, bad, "not-supported", why, regress)
            else:
                why, hint = ", and is not in the matrix", f"mend it, or run {_accept(context)}"
                yield _failure(context, run, key, bad, "unlisted", why, hint)
        new += not bad
    if new:
        count = plural(new, "passing scenario")
        yield Note(f"{count} not in the matrix yet: run {_accept(context)}")


def _feature(
    context: Context, document: Document, name: str, about: dict[str, Any], ran: bool
) -> Iterator[Finding]:
    at, said, scenarios = ("features", name), about["status"], about.get("scenarios", {})
    status = matrix.status_of(scenarios.values())
    if not scenarios and not ran:
        hint = f"if that is meant, run {_accept(context, '--regressions')}"
        yield document.finding(at, "conformance/vanished", f"no scenario of {name} runs", hint)
    elif said != status:
        code = "conformance/not-supported" if said == "supported" else "conformance/stale"
        message = f"{name} is marked {said}, and its scenarios make it {status}"
        yield document.finding((*at, "status"), code, message, f"run {_accept(context)}")
    elif status != "supported" and "reason" not in about:
        message, hint = f"{name} is {status}, and gives no reason", "write its `reason`"
        yield document.finding(at, "conformance/no-reason", message, hint)
    elif status == "supported" and "reason" in about:
        message = f"{name} is supported, and needs no reason"
        yield document.finding((*at, "reason"), "conformance/stale", message, "remove it")


def _scenario(
    context: Context, run: Run, document: Document, key: Key, entry: Any
) -> Iterator[Check]:
    at, results = ("features", key[0], "scenarios", key[1]), run.results[key]
    differing = {
        r: result for r, result in results.items() if result.status != matrix.expected(entry, r)
    }
    lost = {r: result for r, result in differing.items() if matrix.expected(entry, r) == PASS}
    yield Passed(len(results) - len(differing))
    if lost:
        why = ", and the matrix says that it passes"
        hint = f"mend it, or run {_accept(context, '--regressions')}"
        yield _failure(context, run, key, lost, "lost", why, hint)
    if other := {runtime: result for runtime, result in differing.items() if runtime not in lost}:
        fixed = all(result.status == PASS for result in other.values())
        code = "conformance/fixed" if fixed else "conformance/changed"
        hint = f"record that with {_accept(context)}"
        yield Finding(code, f"{_did(key, other)} now", document.locate(at), hint)
    if run.whole and isinstance(entry, dict):
        for runtime in sorted(entry.keys() - {*run.runtimes, matrix.OTHERS}):
            message, where = f"no runtime is named '{runtime}'", document.locate((*at, runtime))
            yield Finding("conformance/stale", message, where, f"run {_accept(context)}")


def _table(run: Run) -> Iterator[Check]:
    sizes = Counter(feature for feature, _ in run.results.keys() | run.scenarios.keys())
    passes = Counter(
        (feature, runtime)
        for (feature, _), results in run.results.items()
        for runtime, result in results.items()
        if result.status == PASS
    )
    totals = {r: sum(passes[feature, r] for feature in sizes) for r in run.runtimes}
    rows = [
        [feature, *(f"{passes[feature, runtime]:,}/{size:,}" for runtime in run.runtimes)]
        for feature, size in sorted(sizes.items())
        # With one runtime there is nothing to compare, and only the gaps are of interest.
        if len(run.runtimes) > 1 or passes[feature, run.runtimes[0]] < size
    ]
    rows.append(["total", *(f"{count:,}/{sizes.total():,}" for count in totals.values())])
    title = "Compatibility" if len(run.runtimes) > 1 else "Conformance"
    yield Table(title, ["feature", *(runtime or "passing" for runtime in run.runtimes)], rows)
    passing = {runtime or "all": count for runtime, count in totals.items()}
    yield Fact("conformance", {"scenarios": sizes.total(), "passing": passing})
