"""Holds Cargo's resolved features, in each way of building, to what that way needs."""

import os
import re
from collections.abc import Iterator
from fnmatch import filter as matching
from pathlib import Path

from gatewright.kinds import arguments, edges
from gatewright.kinds.context import Context, Settings, listed
from gatewright.kinds.features.resolve import Mode
from gatewright.model.checks import Check, Passed
from gatewright.model.findings import Finding, Location, Refusal, did_you_mean
from gatewright.readers import linkage, toml

Keys = tuple[str | int, ...]


def check(settings: Settings, context: Context) -> Iterator[Check]:
    arguments.parse(context)
    folder = context.path(settings["cargo"])
    for index, name in enumerate(listed(settings.get("unset"))):
        yield from _unset(context, folder, name, ("unset", index))
    for name, own in (settings["modes"] or {"": {}}).items():
        try:
            mode = Mode(context, folder, name, own)
            for keys, rules in [((), settings), (mode.keys, own)]:
                for index, rule in enumerate(listed(rules.get("require"))):
                    yield from _required(mode, rule, (*keys, "require", index))
                for index, rule in enumerate(listed(rules.get("forbid"))):
                    yield from _forbidden(mode, rule, (*keys, "forbid", index))
        except Refusal as refusal:
            yield from refusal.findings
    for index, entry in enumerate(settings["artifacts"]):
        yield from _links(context, entry, ("artifacts", index))


def inventory(settings: Settings, context: Context) -> Iterator[str]:
    arguments.parse(context)
    for name, own in (settings["modes"] or {"": {}}).items():
        built = Mode(context, context.path(settings["cargo"]), name, own).built
        on = {f"{package.name}/{feature}" for package in built for feature in package.features}
        yield from (f"{name}:{feature}" if name else feature for feature in sorted(on))


def _label(mode: Mode) -> str:
    return f" in the mode '{mode.name}'" if mode.name else ""


def _required(mode: Mode, rule: str, keys: Keys) -> Iterator[Check]:
    name, _, feature = rule.partition("/")
    copies = [package for package in mode.built if package.name == name]
    if len(copies) > 1:
        copies = [package for package in mode.linked if package.name == name] or copies
    if copies and all(matching(package.features, feature) or not feature for package in copies):
        yield Passed()
        return
    message = f"{rule} is off" if copies else f"{name} is not built"
    hint = did_you_mean(feature, (each for package in copies for each in package.features))
    hint = hint or "switch it on in Cargo.toml, or in this mode's `features`"
    yield Finding("features/missing", message + _label(mode), mode.context.where(*keys), hint)


def _forbidden(mode: Mode, rule: str, keys: Keys) -> Iterator[Check]:
    name, _, feature = rule.partition("/")
    on = {
        package.version: (package, matches[0])
        for package in sorted(mode.built, key=lambda each: (each.version, sorted(each.features)))
        if package.name == name
        and (matches := sorted(matching(package.features, feature)) if feature else [""])
    }
    for package, found in on.values():
        message = (f"{name}/{found} is on" if found else f"{name} is built") + _label(mode)
        for route in mode.causes(package, found) or [[]]:
            cause = next((edge for edge in reversed(route) if edge.location), None)
            where = cause.location if cause else mode.context.where(*keys)
            because = f", because of {cause.source}" if cause else ""
            hint = "cargo unifies features across a build: ask for it only where it is wanted"
            yield Finding("features/forbidden", message + because, where, hint, edges.show(route))
    if on:
        return
    # A misspelt rule could never fail.
    if not feature or matching(mode.declared.get(name, ()), feature):
        yield Passed()
        return
    known = (
        f"{package}/{each}" for package, features in mode.declared.items() for each in features
    )
    message = f"no dependency has the feature {rule}{_label(mode)}"
    hint = did_you_mean(rule, known) or f"remove it, or forbid all of {name}"
    yield Finding("features/unknown", message, mode.context.where(*keys), hint)


def _unset(context: Context, folder: Path, name: str, keys: Keys) -> Iterator[Check]:
    hint = "remove it: a build script can see that it is there, even if it is 0 or empty"
    places = [context.where(*keys)] if name in context.env else []
    home = context.env.get("CARGO_HOME") or os.path.join(context.env.get("HOME", "/"), ".cargo")
    for above in dict.fromkeys([*(f / ".cargo" for f in (folder, *folder.parents)), Path(home)]):
        for path in filter(Path.is_file, (above / "config.toml", above / "config")):
            config = toml.read(path, context.show(path))
            if name in config.get("env", expect=dict, default={}):
                places.append(Location(config.shown, config.line("env", name)))
    yield from (Finding("features/variable", f"{name} is set", place, hint) for place in places)
    yield Passed(not places)


def _links(context: Context, entry: Settings, keys: Keys) -> Iterator[Check]:
    paths = context.files(entry["path"])
    if not paths:
        message = f"no file matches {entry['path']}"
        hint = "build it in a task that this one `needs`"
        yield Finding("features/no-artifact", message, context.where(*keys, "path"), hint)
    for path in paths:
        where = Location(context.show(path))
        try:
            binaries = linkage.libraries(context.read_bytes(path, linkage.MAX_BYTES), where.path)
        except Refusal as refusal:
            yield from refusal.findings
            continue
        detail = "\n".join(
            f"{name}: {', '.join(libs) or 'none'}" for name, libs in binaries.items()
        )
        linked = [library for libraries in binaries.values() for library in libraries]
        for name in listed(entry.get("links")):
            if _named(name, linked):
                yield Passed()
            else:
                yield Finding(
                    "features/not-linked", f"this does not link {name}", where, "", detail
                )
        for name in listed(entry.get("never_links")):
            if found := _named(name, linked):
                yield Finding("features/linked", f"this links {found}", where, "", detail)
            else:
                yield Passed()


def _named(name: str, libraries: list[str]) -> str | None:
    """`libpython` means libpython3.11.so.1.0 and macOS's Python; `libc` does not mean libcrypto."""
    stem = ".*".join(map(re.escape, name.removeprefix("lib").split("*")))
    pattern = re.compile(rf"(lib)?{stem}(?![a-z_+])", re.IGNORECASE)
    return next((each for each in libraries if pattern.match(os.path.basename(each))), None)
