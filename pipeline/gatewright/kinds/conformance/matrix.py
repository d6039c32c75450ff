"""The checked-in matrix: what it expects of a scenario, and bringing it up to date."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gatewright.kinds import arguments, ledger
from gatewright.kinds.conformance.results import PASS, Run, gather
from gatewright.kinds.context import Context, Settings
from gatewright.model.checks import Check, Note
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.units import plural

CONTRACT = "ledgers/conformance"
OTHERS = "others"

_REGRESSIONS = arguments.Flag("--regressions", "also record what no longer passes or runs")


def expected(entry: Any, runtime: str) -> str:
    """An entry is one result, or one for each runtime that does not pass."""
    return str(entry if isinstance(entry, str) else entry.get(runtime, entry.get(OTHERS, PASS)))


def outcomes(entry: Any) -> set[str]:
    return {entry} if isinstance(entry, str) else {*entry.values(), entry.get(OTHERS, PASS)}


def status_of(entries: Iterable[Any]) -> str:
    seen = {outcome for entry in entries for outcome in outcomes(entry)}
    if seen <= {PASS}:
        return "supported"
    return "partial" if PASS in seen else "unsupported"


def accept(settings: Settings, context: Context) -> Iterator[Check]:
    given = arguments.parse(context, _REGRESSIONS, arguments.REASON)
    if "ledger" not in settings:
        # It has no default: a matrix that was deleted would then look like one that never was.
        message, hint = "this task has no matrix to update", "set `ledger`"
        raise Refusal(Finding("conformance/no-ledger", message, context.where(), hint))
    run, path = gather(settings, context), ledger.path(context)
    found: dict[str, dict[str, dict[str, str]]] = {}
    for (feature, name), results in run.results.items():
        found.setdefault(feature, {})[name] = {runtime: r.status for runtime, r in results.items()}
    changes, where = Counter[str](), Location(context.show(path))
    with ledger.editing(context, CONTRACT) as data:
        features = data.setdefault("features", {})
        written = _spellings(features)
        for feature in [*written, *sorted(found.keys() - written.keys())]:
            entry = features.setdefault(written.get(feature, feature), {})
            kept = _update(entry, found.get(feature, {}), run, "regressions" in given, changes)
            if kept:
                message = f"{feature}: kept {plural(len(kept), 'regression')} out of the matrix"
                hint = "mend them, or record them with --regressions"
                yield Finding("conformance/regression", message, where, hint, "\n".join(kept[:20]))
            if feature not in found and not kept:
                del features[written[feature]]
            elif entry["status"] == "supported":
                entry.pop("reason", None)
            elif "reason" not in entry and "reason" in given:
                entry["reason"] = given["reason"]
            elif "reason" not in entry:
                hint = "write its `reason`, or give one with --reason TEXT"
                yield Finding("conformance/no-reason", f"{feature} needs a reason", where, hint)
    summary = ", ".join(f"{count:,} {what}" for what, count in changes.items() if count)
    yield Note(f"{where.path}: {summary or 'no scenario changed'}")


def _spellings(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """The editor reads a key such as 404 as a number."""
    return {str(key): key for key in mapping}


def _update(
    feature: Any, found: dict[str, dict[str, str]], run: Run, regress: bool, changes: Counter[str]
) -> list[str]:
    """Bring one feature up to date. Returns the regressions that it left out."""
    supported = feature.get("status") == "supported"
    if supported and "scenarios" not in feature:
        # It promises that everything passes, and stays short while that is so.
        broken = [name for name, now in found.items() if set(now.values()) != {PASS}]
        if not (broken and regress):
            return [] if regress else broken or ([] if found else ["every scenario"])
    feature.setdefault("status", "")
    scenarios, kept = feature.setdefault("scenarios", {}), []
    written = _spellings(scenarios)
    for name in [*written, *sorted(found.keys() - written.keys())]:
        key, now = written.get(name, name), found.get(name, {})
        before = scenarios.get(key, PASS if supported else None)
        lost = [r for r in now if before and expected(before, r) == PASS and now[r] != PASS]
        if (lost or not now) and not regress:
            kept.append(name)
        elif not now:
            del scenarios[key]
            changes["removed"] += 1
        elif (entry := _entry(before, now, run)) != scenarios.get(key):
            changes["changed" if key in scenarios else "added"] += 1
            scenarios[key] = ledger.one_line(entry) if isinstance(entry, dict) else entry
    feature["status"] = status_of(scenarios.values())
    return kept


def _entry(before: Any, now: dict[str, str], run: Run) -> Any:
    if run.whole and len(set(now.values())) == 1:
        return next(iter(now.values()))
    others = PASS if run.whole else expected(before or PASS, OTHERS)
    earlier = _spellings(before) if isinstance(before, Mapping) and not run.whole else {}
    every = {name: before[key] for name, key in earlier.items()} | now
    entry = {runtime: status for runtime, status in every.items() if status != others}
    return entry | ({OTHERS: others} if others != PASS else {}) if entry else others
