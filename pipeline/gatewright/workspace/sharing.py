"""Takes the digests of a large tree on every core, before they are asked for."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from gatewright.workspace import channel
from gatewright.workspace.digests import Files, Selection

_NAMES_A_PROCESS = 4000  # below this, forking costs more than it saves
_SHARES = 128
_Taken = dict[str, dict[str, str]]  # digests, by folder and spec


def take_digests(files: Files, selections: Iterable[Selection], processes: int) -> None:
    wanted: dict[str, set[str]] = {}
    for selection in selections:
        for folder, spec in selection.items():
            wanted.setdefault(folder, set()).add(spec)
    names = sum(spec.count("\0") + 1 for specs in wanted.values() for spec in specs)
    processes = min(processes, names // _NAMES_A_PROCESS)
    if processes < 2:
        return
    # Each process takes the next ticket when it is free, so a slow core holds nobody up.
    tickets, sink = os.pipe()
    os.write(sink, bytes(range(_SHARES)))
    os.close(sink)
    take, helpers = partial(_take, files, list(wanted.items()), tickets), []
    for _ in range(processes - 1):
        results, sink = os.pipe()
        helpers.append((channel.fork(partial(_report, files, take, sink), [results]), results))
        os.close(sink)
    take()
    os.close(tickets)
    for pid, results in helpers:
        current, groups, known, misleading = channel.receive(results) or ({}, {}, {}, set())
        os.close(results)
        os.waitpid(pid, 0)
        files.current |= current
        files.groups |= groups
        files.known |= known
        files.mtimes.misleading |= misleading
        files.learned |= known.keys()
        for folder in known:
            files.unpacked.pop(folder, None)


def _take(files: Files, wanted: list[tuple[str, set[str]]], tickets: int) -> _Taken:
    taken: _Taken = {}
    while ticket := os.read(tickets, 1):
        for folder, specs in wanted[ticket[0] :: _SHARES]:
            taken[folder] = {spec: files.group(folder, spec) for spec in specs}
    files.current |= taken
    return taken


def _report(files: Files, take: Callable[[], _Taken], sink: int) -> None:
    files.learned.clear()
    taken = take()
    files.pack()
    keys = (f"{folder}\0{spec}" for folder in files.learned for spec in taken.get(folder, ()))
    groups = {key: files.groups[key] for key in keys if key in files.groups}
    known = {folder: files.known[folder] for folder in files.learned}
    channel.send(sink, (taken, groups, known, files.mtimes.misleading))
