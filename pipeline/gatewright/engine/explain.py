"""One line on why a task must run, from what its last result here was keyed on."""

import json
from collections.abc import Iterator
from typing import Any

from gatewright.cache import results
from gatewright.cache.results import Result, Shape
from gatewright.cache.store import LocalStore
from gatewright.engine import keys
from gatewright.model.fingerprint import Fingerprint
from gatewright.model.task import Task
from gatewright.workspace.digests import Files, Selection, names_in
from gatewright.workspace.places import show

_EXTRAS = (keys.BASE, keys.CHECKOUT, keys.GIT_HEAD, keys.GIT_INDEX, keys.GIT_REFS)


def latest_key(fingerprint: Fingerprint) -> str:
    """Of the local record that names the newest result with the same declared parts."""
    return fingerprint.key[:32]


def explain(keyer: keys.Keys, local: LocalStore, task: Task, told: dict[object, list[str]]) -> str:
    """`told` keeps the changes between two digests, which many tasks may share."""
    digest, why_not = keyer.checkout.last.get(task.name, ("", ""))
    if not (digest or why_not):  # a new clone can still be told from the last one
        digest = (local.get(latest_key(Fingerprint(keyer.declared(task), {}))) or b"").decode()
        why_not = "it has no result yet"
    if not digest:
        return why_not
    if not (result := results.load(local, digest)):
        return "its last result is no longer in the cache"
    selection = None
    if keys.READS in result.found:
        selection = {folder: row[0] for folder, row in _summary(local, result, keys.READS).items()}
    shape = Shape(selection, [part for part in _EXTRAS if part in result.found])
    now = Fingerprint(keyer.declared(task), keyer.found(task, shape))
    selections = keyer.selections(task, shape)
    reasons: list[str] = []
    # What the user changed comes before what followed from it.
    for part in sorted(
        now.diff(result.fingerprint), key=lambda p: (p in now.found, p not in selections)
    ):
        change = result.found.get(part), now.found.get(part)
        if part in selections and change not in told and (old := _summary(local, result, part)):
            changes = sorted(_changes(keyer.checkout.files, old, selections[part]))
            told[change] = [text for _, text in changes]
        reasons += told.get(change) or [f"{part} changed"]
    reasons = list(dict.fromkeys(reasons))
    if not reasons:
        return "its last result was keyed in another way"
    return reasons[0] + (f", and {len(reasons) - 1} more" if len(reasons) > 1 else "")


def _summary(local: LocalStore, result: Result, part: str) -> dict[str, Any]:
    return dict(json.loads(local.get(result.found.get(part, "")) or b"{}"))


def _changes(files: Files, old: dict[str, Any], now: Selection) -> Iterator[tuple[bool, str]]:
    """Each change in words, after whether it lies outside the repository."""
    for folder in old.keys() | now.keys():
        spec, digest, states = old.get(folder, ("", "", []))
        if folder in now and files.digest({folder: now[folder]}) == Files.combine([digest]):
            continue
        before = _by_name(spec, states)
        after = _by_name(now[folder], files.states(folder, now[folder])) if folder in now else {}
        for name in before.keys() | after.keys():
            was, state = before.get(name, ""), after.get(name, "")
            if was != state:
                verb = "was added" if not was else "changed" if state else "was removed"
                yield folder[:2] not in (".", "./"), f"{show(folder, name.rstrip('/'))} {verb}"


def _by_name(spec: str, states: list[str]) -> dict[str, str]:
    found = dict(zip(names_in(spec), states, strict=False))
    listed = {name.rstrip("/"): "listed" for name in found.pop(".", "").split("\0") if name}
    return listed | {
        name: state[:9] for name, state in found.items() if state or name not in listed
    }
