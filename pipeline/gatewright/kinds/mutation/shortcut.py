"""Deciding most Python mutants without a run of the whole suite for each.

Every guard is rewritten so that it reports its answers and can be switched off. One run then shows
which tests each guard decides. If it decides none, removing it changes nothing. Under pytest that
same run then tries the rest on those tests alone. Whatever is not killed that way gets a whole run.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gatewright.kinds.mutation.mutants import Mutant
from gatewright.kinds.mutation.suite import Fate, Result, Run, Suite
from gatewright.readers.guards.conditions import Edit
from gatewright.workspace import scratch

# These two run in the user's interpreter, where this package need not be installed.
_GUESTS = {"gatewright_probe.py": "probe.py", "gatewright_forks.py": "forks.py"}


class Survey(NamedTuple):
    run: Run
    logged: set[tuple[str, int]]  # what happened to each guard, by its place among the mutants


def applies(mutant: Mutant) -> bool:
    return bool(mutant.guard) and mutant.paths[0].endswith(".py")


def survey(suite: Suite, mutants: Sequence[Mutant], shares: int) -> Survey:
    """The tests with the probes in. With no `shares` to split them into, no mutant is tried."""
    with _probed(suite, mutants) as folder:
        worker, env = suite.worker, {}
        if shares:
            (folder / "plan.json").write_text(json.dumps([worker.number, shares, worker.timeout]))
            plugins = filter(None, [worker.context.env.get("PYTEST_PLUGINS"), "gatewright_forks"])
            imports = filter(None, [suite.env["PYTHONPATH"], str(folder)])
            env = {"PYTEST_PLUGINS": ",".join(plugins), "PYTHONPATH": os.pathsep.join(imports)}
        run = suite.run(env=env)
        with open(folder / "log", "rb") as lines:
            logged = {(what.decode(), int(number)) for what, number, *_ in map(bytes.split, lines)}
    spent = sum(number for what, number in logged if what == "spent") / 1000
    return Survey(run._replace(seconds=run.seconds - spent), logged)


def results(mutants: Sequence[Mutant], surveys: Sequence[Survey]) -> dict[str, Result]:
    """For the mutants that need no whole run."""
    logged, found = {entry for each in surveys for entry in each.logged}, {}
    for number, mutant in enumerate(mutants):
        if ("killed", number) in logged:
            found[mutant.id] = Result(Fate.KILLED)
        elif mutant.guard and ("decided", number) not in logged:
            remark = f"no test makes it {'false' if mutant.guard.edit.answer else 'true'}"
            remark = remark if ("reached", number) in logged else "no test reaches it"
            found[mutant.id] = Result(Fate.SURVIVED, remark)
    return found


@contextmanager
def _probed(suite: Suite, mutants: Sequence[Mutant]) -> Iterator[Path]:
    """The copy with every guard rewritten, and the folder of the probe and its log."""
    with suite.worker.scratch() as folder:
        for name, ours in _GUESTS.items():
            (folder / name).symlink_to(Path(__file__).with_name(ours))
        (folder / "log").touch()
        (folder / "switch").write_text("-1")
        # Found without the environment, which a test may clear for a process that it starts.
        probe = (
            "(__import__('sys').modules.get('gatewright_probe') or __import__('runpy')"
            f".run_path({str(folder / 'gatewright_probe.py')!a})['load']())"
        ).encode()
        edits = defaultdict(list)
        for number, mutant in enumerate(mutants):
            assert mutant.guard
            edits[mutant.paths[0], mutant.source].append((number, mutant.guard.edit))
        files = {path: rewrite(source, found, probe) for (path, source), found in edits.items()}
        with scratch.changed(suite.root, files):
            yield folder


def rewrite(source: bytes, edits: Sequence[tuple[int, Edit]], probe: bytes) -> bytes:
    """`edits` are in the order written, with each before those that lie inside it."""
    inserts = []
    for depth, (number, edit) in enumerate(edits):
        opening = b" ((%s) if %s.active == %d else %s.saw(%d, %r, ("
        opening %= (edit.text, probe, number, probe, number, edit.answer)
        inserts += [(edit.start, depth, opening), (edit.end, -1 - depth, b")))")]
    pieces, done = [], 0
    for at, _, insert in sorted(inserts):
        pieces += [source[done:at], insert]
        done = at
    return b"".join([*pieces, source[done:]])
