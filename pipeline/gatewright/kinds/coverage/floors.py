"""Floors, for the whole surface and for each of its parts. Nothing is rounded up."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.coverage import unknown
from gatewright.kinds.coverage.surface import Surface
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, Location, Refusal, did_you_mean
from gatewright.model.units import spans
from gatewright.readers.coverage.counts import METRICS, Tally
from gatewright.workspace import git, globs

ELSEWHERE = "(other files)"

Totals = dict[str, Tally]  # by metric


class Floors(NamedTuple):
    values: dict[str, float]  # by metric, and for "patch"
    overrides: list[dict[str, Any]]


def by_metric(setting: Any) -> dict[str, Any]:
    """A setting that is written for lines alone, or for each metric."""
    if isinstance(setting, dict):
        return dict(setting)
    return {} if setting is None else {"lines": setting}


def in_force(settings: Settings, context: Context) -> Floors:
    floors = Floors(by_metric(settings.get("floor")), [])
    if "patch" in settings:
        floors.values["patch"] = settings["patch"]
    for metric, variable in by_metric(settings.get("override")).items():
        # CI systems set a variable that has no value to the empty text.
        if written := context.env.get(variable, "").strip():
            if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,9})?", written) or float(written) > 100:
                message = f"{variable} must be a number from 0 to 100, not '{written}'"
                raise Refusal(Finding("coverage/bad-override", message, context.where("override")))
            was, floors.values[metric] = floors.values.get(metric), float(written)
            entry = {"metric": metric, "variable": variable, "floor": float(written)}
            floors.overrides.append(entry | {"instead_of": was})
    return floors


def reaches(tally: Tally, floor: float) -> bool:
    return tally.covered * 100 >= Fraction(str(floor)) * tally.total


def percent(tally: Tally) -> str:
    """Cut, never rounded: 94.996 must not read as 95."""
    return f"{tally.covered * 10_000 // tally.total / 100:.2f}%" if tally.total else "-"


def describe(tally: Tally) -> str:
    return f"{percent(tally)} ({tally.covered:,}/{tally.total:,})" if tally.total else "-"


def shortfall(what: str, tally: Tally, floor: float) -> str:
    more = -(Fraction(str(floor)) * tally.total // -100) - tally.covered
    return f"{what}: {describe(tally)} is under the floor of {floor:g}%; cover {more:,} more"


def total(each: Iterable[Totals]) -> Totals:
    every = list(each)
    return {metric: Tally.sum(totals[metric] for totals in every) for metric in METRICS}


def hold(
    context: Context,
    surface: Surface,
    part: str,
    files: Mapping[str, Totals],
    floors: Mapping[str, float],
) -> Iterator[Check]:
    """Check the files of one part, or with `part` empty, of the whole surface."""
    for metric, tally in total(files.values()).items():
        if metric not in floors or not tally.total:
            continue
        if reaches(tally, floors[metric]):
            yield Passed()
            continue
        gaps = sorted((t[metric].covered - t[metric].total, name) for name, t in files.items())
        missed = {
            name: surface.files[name].counts().missed(metric) for gap, name in gaps[:10] if gap
        }
        detail = "\n".join(f"{name}: {spans(lines, 12)}" for name, lines in missed.items())
        message = shortfall(f"{metric} of {part}" if part else metric, tally, floors[metric])
        code, key = ("coverage/part-floor", "parts") if part else ("coverage/floor", "floor")
        hint = "add tests; start with these lines"
        yield Finding(code, message, context.where(key), hint, detail)


def lacking(context: Context, surface: Surface, metrics: Iterable[str]) -> Iterator[Finding]:
    hints = {
        "branches": "switch on branch coverage (`--cov-branch`, `cargo llvm-cov --branch`)",
        "functions": "use a report that lists functions, such as LCOV",
        "statements": "use Istanbul's or coverage.py's JSON, which count statements",
    }
    for metric in (metric for metric in hints if metric in metrics):
        measured = surface.measured[metric]
        bare = [n for n, file in surface.files.items() if file.has("lines") and n not in measured]
        if bare:
            message = f"there is a floor on {metric}, and the report of {bare[0]} has none"
            yield Finding("coverage/no-metric", message, context.where("floor"), hints[metric])


def split(
    settings: Settings, context: Context, files: Mapping[str, Totals]
) -> dict[str, dict[str, Totals]]:
    """Each file under the innermost part that holds it."""
    folders = context.files(settings["parts"], folders=True)
    if not folders:
        message, where = "`parts` matches no folder", context.where("parts")
        raise Refusal(Finding("coverage/no-parts", message, where, "mend the globs"))
    parts: dict[str, dict[str, Totals]] = {context.show(folder): {} for folder in folders}
    for name, totals in files.items():
        above = (str(folder) for folder in PurePosixPath(name).parents)
        parts.setdefault(next((f for f in above if f in parts), ELSEWHERE), {})[name] = totals
    return parts


def hold_parts(
    settings: Settings,
    context: Context,
    surface: Surface,
    parts: Mapping[str, Mapping[str, Totals]],
    floors: Mapping[str, float],
) -> Iterator[Check]:
    common = by_metric(settings["part_floor"]) if "part_floor" in settings else dict(floors)
    written = {context.show(context.path(key)): key for key in settings["part_exceptions"]}
    for name in sorted(written.keys() - {name for name, files in parts.items() if files}):
        where = context.where("part_exceptions", written[name])
        hint = did_you_mean(name, parts.keys() - {name}) or "remove it"
        yield Finding("coverage/stale", f"{name} is not a measured part", where, hint)
    for name, files in parts.items():
        if not files:
            yield from _unmeasured(context, surface, name, parts)
            continue
        own = by_metric(settings["part_exceptions"].get(written.get(name), {}).get("floor"))
        yield from hold(context, surface, name, files, common | own)
        totals = total(files.values())
        if own and all(reaches(totals[metric], common.get(metric, 0)) for metric in own):
            message = f"{name} now reaches the floor of the other parts"
            where = context.where("part_exceptions", written[name])
            yield Finding("coverage/stale", message, where, "remove its exception")


def _unmeasured(
    context: Context, surface: Surface, part: str, parts: Iterable[str]
) -> Iterator[Finding]:
    inner = [f"!{globs.escape(other)}" for other in parts if other.startswith(f"{part}/")]
    inside = globs.expand(str(context.root), [globs.escape(part), *inner])
    absent = unknown.files(context, surface, inside)
    if absent := sorted(set(absent) - git.ignored(context.root, absent)):
        message = f"{part} has code, and no report measures any of it"
        hint = "run its tests with coverage, or `exclude` it"
        yield Finding("coverage/no-lines", message, Location(absent[0]), hint)
