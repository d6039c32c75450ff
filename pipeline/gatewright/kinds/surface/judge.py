"""Holding the inventory against the ledger."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from gatewright.kinds.ledger import accept_command, reconcile
from gatewright.kinds.surface.evidence import NOT_REACHED, Evidence
from gatewright.kinds.surface.study import TESTED, UNCLASSIFIED, Entry, Study
from gatewright.model.canonical import digest
from gatewright.model.checks import Check, Fact, Note, Passed, Table
from gatewright.model.findings import Finding, Location, did_you_mean
from gatewright.model.units import plural
from gatewright.readers.symbols.model import Item

_MAX_GAP_NOTES = 8
_FEW = 10
_PLAIN_KEY = re.compile(r"[^\W\d][\w$-]*\.[\w.$/!-]*")


def judge(study: Study) -> Iterator[Check]:
    items, entries, evidence = study.items, study.entries, Evidence(study)
    yield from study.faults
    if study.context.sources:
        from gatewright.kinds.evidence import missing

        yield from missing(study.context, "junit")
    unlisted, listed, stale = reconcile(items, entries)
    undecided = unlisted + [name for name in listed if entries[name]["class"] == UNCLASSIFIED]
    if items and not study.ledger:
        yield _no_ledger(study)
    else:
        yield from _unclassified(study, undecided)
    for name in stale:
        hint = did_you_mean(name, undecided) if len(stale) * len(undecided) < 20_000 else ""
        hint = hint or f"delete the entry, or run `{accept_command(study.context, '--prune')}`"
        yield study.finding(("items", name), "surface/stale", f"{name} is not a public item", hint)
    unreached = 0
    for name in listed:
        if entries[name]["class"] != UNCLASSIFIED:
            faults = list(_faults(evidence, items[name], entries[name]))
            own: list[Check] = [f for f in faults if f.code != f"surface/{NOT_REACHED}"]
            unreached += len(faults) - len(own)
            yield from own if faults else [Passed()]
    if unreached:  # one finding, or they would bury the tests' own error
        message = f"the tests failed without reaching {plural(unreached, 'linked test')}"
        yield Finding(f"surface/{NOT_REACHED}", message, study.context.where("from"))
    yield from evidence.faults
    yield from _summary(study)
    if study.context.base:
        from gatewright.kinds.surface import changes

        yield from changes.since_base(study)


def _no_ledger(study: Study) -> Finding:
    message = f"there is no ledger, so {plural(len(study.items), 'item')} cannot be classified"
    hint = f"run `{accept_command(study.context)}` to write it"
    lines = [f"{item.location}: {item.id}" for item in study.items.values()]
    detail = "\n".join(lines[:_FEW] + ["..."] * (len(lines) > _FEW))
    return Finding("surface/no-ledger", message, Location(study.shown), hint, detail)


def _unclassified(study: Study, names: list[str]) -> Iterator[Finding]:
    """New ones lead, so that a long list cannot hide them. Of many, only the first has the hint."""
    for index, name in enumerate(sorted(names, key=lambda name: (name in study.entries, name))):
        key = name if _PLAIN_KEY.fullmatch(name) else json.dumps(name)
        paste = f'{key}: {{class: {TESTED}, tests: ["FILE::NAME"]}}'
        verb = "replace its entry with this" if name in study.entries else "paste this"
        hint = f"{verb} in {study.shown}, or use a class such as internal-helper with a `reason`"
        if name in study.languages and name not in study.entries:
            hint += f"; `{accept_command(study.context)}` finds the tests"
        if index and len(names) > _FEW:
            hint, paste = "", "" if name in study.entries else paste
        where = study.items[name].location
        yield Finding("surface/unclassified", f"{name} is not classified", where, hint, paste)


def _faults(evidence: Evidence, item: Item, entry: Entry) -> Iterator[Finding]:
    study, kind, keys = evidence.study, entry["class"], ("items", item.id)
    if kind not in study.classes:
        hint = did_you_mean(kind, study.classes) or f"the classes are {', '.join(study.classes)}"
        yield study.finding(
            (*keys, "class"), "surface/unknown-class", f"no class is named '{kind}'", hint
        )
        return
    needs, kinds = study.classes[kind], entry.get("evidence", {})
    for need in needs:
        if need == "reason" and not entry.get("reason", "").strip():
            message = f"{item.id} is {kind}, which needs a reason"
            yield study.finding(keys, "surface/no-reason", message, "say why, in `reason`")
        elif need == "tests" and not entry.get("tests"):
            message = f"{item.id} is {kind}, which needs a test"
            yield study.finding(keys, "surface/no-tests", message, "add `tests: [FILE::name]`")
        elif need not in ("reason", "tests") and not kinds.get(need):
            message = f"{item.id} is {kind}, which needs evidence of the kind '{need}'"
            hint = f"add `{need}: [FILE::name]` under `evidence`"
            yield study.finding(keys, "surface/no-evidence", message, hint)
    for name in (name for name in kinds if name not in needs):
        message = f"{kind} has no kind of evidence named '{name}'"
        yield study.finding(
            (*keys, "evidence", name),
            "surface/unknown-evidence",
            message,
            did_you_mean(name, needs),
        )
    groups = {("tests",): entry.get("tests", [])} | {("evidence", k): v for k, v in kinds.items()}
    for group, links in groups.items():
        for index, link in enumerate(links):
            if objection := evidence.objection(item, link):
                message = f"{item.id}: {link} {objection.message}"
                yield study.finding(
                    (*keys, *group, index), f"surface/{objection.code}", message, objection.hint
                )


def _summary(study: Study) -> Iterator[Check]:
    classes = Counter(study.class_of(name) for name in study.items)
    yield Table("Public surface", ("Class", "Items"), classes.most_common())
    yield Fact("items", len(study.items))
    yield Fact("ledger_sha256", study.ledger_digest)
    yield Fact("inventory_sha256", digest(list(study.items)))
    yield from gap_notes(study)


def gap_notes(study: Study) -> Iterator[Check]:
    places: dict[str, list[str]] = {}
    for gap in sorted(set(study.gaps)):
        places.setdefault(gap.what, []).append(str(gap.location))
    for what, where in list(places.items())[:_MAX_GAP_NOTES]:
        more = f" and {plural(len(where) - 1, 'other place')}" if where[1:] else ""
        yield Note(f"items may be missing because of {what}, at {where[0]}{more}")
    if rest := list(places)[_MAX_GAP_NOTES:]:
        yield Note(
            f"items may also be missing for {plural(len(rest), 'other cause')} in the report"
        )
    if places:
        rows = [(what, place) for what, where in places.items() for place in where]
        yield Table("What the inventory cannot see into", ("Cause", "Place"), rows)
