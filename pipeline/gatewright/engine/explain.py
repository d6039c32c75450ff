"""Why a task must run, from what its last result here was keyed on."""

import marshal
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gatewright.cache import results
from gatewright.cache.results import Result, Shape
from gatewright.cache.store import LocalStore
from gatewright.engine import keys
from gatewright.model.fingerprint import Fingerprint
from gatewright.model.task import Task
from gatewright.workspace.contents import short
from gatewright.workspace.digests import Files, Selection, names_in
from gatewright.workspace.places import show

_EXTRAS = (keys.BASE, keys.BUILDS, keys.CHECKOUT, keys.GIT_HEAD, keys.GIT_INDEX, keys.GIT_REFS)


def latest_key(declared: dict[str, str]) -> str:
    """Of the local record that names a task's newest result, in whichever checkout."""
    return short(declared[keys.DEFINITION] + declared.get(keys.ARGUMENTS, ""))


def explain(
    keyer: keys.Keys, local: LocalStore, task: Task, told: dict[object, list[str]]
) -> list[str]:
    """`told` keeps the changes between two digests, which many tasks may share."""
    digest, why_not = keyer.checkout.last.get(task.name, ("", ""))
    if why_not:
        return [why_not]
    declared, result = keyer.declared(task), results.load(local, digest) if digest else None
    if not result or result.declared.get(keys.ARGUMENTS) != declared.get(keys.ARGUMENTS):
        latest = (local.get(latest_key(declared)) or b"none").decode()
        result = results.load(local, latest) or result
    if not result:
        return ["its last result is no longer in the cache" if digest else "it has no result yet"]
    selection = None
    if keys.READS in result.found:
        selection = {folder: row[0] for folder, row in _summary(local, result, keys.READS).items()}
    shape = Shape(selection, [part for part in _EXTRAS if part in result.found])
    now = Fingerprint(declared, keyer.found(task, shape))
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
    return list(dict.fromkeys(reasons)) or ["its last result was keyed in another way"]


def _summary(local: LocalStore, result: Result, part: str) -> dict[str, Any]:
    with suppress(EOFError, ValueError, TypeError):
        return dict(marshal.loads(local.get(result.found.get(part, "")) or b""))
    return {}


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
    return listed | {name: state for name, state in found.items() if state or name not in listed}
