"""Takes the digests of a large tree on every core, before they are asked for."""

import os
from collections.abc import Iterable
from functools import partial

from gatewright.workspace import channel
from gatewright.workspace.digests import Files, Selection

_NAMES_A_PROCESS = 4000  # below this, forking costs more than it saves


def take_digests(files: Files, selections: Iterable[Selection], processes: int) -> None:
    wanted: dict[str, set[str]] = {}
    for selection in selections:
        for folder, spec in selection.items():
            wanted.setdefault(folder, set()).add(spec)
    names = sum(spec.count("\0") + 1 for specs in wanted.values() for spec in specs)
    processes = min(processes, names // _NAMES_A_PROCESS)
    if processes < 2:
        return
    shares = [dict(list(wanted.items())[n::processes]) for n in range(processes)]
    helpers = []
    for share in shares[1:]:
        results, sink = os.pipe()
        helpers.append((channel.fork(partial(_report, files, share, sink), [results]), results))
        os.close(sink)
    _take(files, shares[0])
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


def _take(files: Files, share: dict[str, set[str]]) -> None:
    for folder, specs in share.items():
        files.current[folder] = {spec: files.group(folder, spec) for spec in specs}


def _report(files: Files, share: dict[str, set[str]], sink: int) -> None:
    files.learned.clear()
    _take(files, share)
    files.pack()
    keys = (f"{folder}\0{spec}" for folder in files.learned for spec in share[folder])
    groups = {key: files.groups[key] for key in keys if key in files.groups}
    known = {folder: files.known[folder] for folder in files.learned}
    current = {folder: files.current[folder] for folder in share}
    channel.send(sink, (current, groups, known, files.mtimes.misleading))
