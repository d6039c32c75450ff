"""Deciding most Python mutants without a run of the whole suite for each.

Every guard is rewritten so that it reports its answers and can be switched off. One run then shows
which tests each guard decides. If it decides none, removing it changes nothing. Under pytest the
rest are tried on those tests alone. Whatever is not killed that way gets a whole run.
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
    """Guards are numbered by their place in the list of mutants."""

    run: Run
    reached: set[int]
    decided: dict[int, dict[str, None]]  # the tests in which each gave the answer that matters


def applies(mutant: Mutant) -> bool:
    return bool(mutant.guard) and mutant.paths[0].endswith(".py")


def survey(suite: Suite, mutants: Sequence[Mutant]) -> Survey | None:
    """None if the tests do not pass with the probes in, as those that read their source may not."""
    with _probed(suite, mutants) as folder:
        if not (run := suite.run()).done.ok:
            return None
        found = Survey(run, set(), defaultdict(dict))
        for what, number, test in _logged(folder):
            found.reached.add(number)
            if what == "decided":
                found.decided[number][test] = None
        return found


def untouched(mutants: Sequence[Mutant], found: Survey) -> dict[str, Result]:
    results = {}
    for number, mutant in enumerate(mutants):
        if mutant.guard and number not in found.decided:
            remark = f"no test makes it {'false' if mutant.guard.edit.answer else 'true'}"
            remark = remark if number in found.reached else "no test reaches it"
            results[mutant.id] = Result(Fate.SURVIVED, remark)
    return results


def kills(
    suite: Suite, mutants: Sequence[Mutant], found: Survey, shares: int, limit: float
) -> list[str]:
    """The ids of those in this worker's share that the tests which they decide kill."""
    plan = [(n, list(tests)) for n, tests in sorted(found.decided.items()) if any(tests)]
    if not (plan := plan[suite.worker.number :: shares]):
        return []
    with _probed(suite, mutants) as folder:
        (folder / "plan.json").write_text(json.dumps({"mutants": plan, "limit": limit}))
        plugins = filter(None, [suite.worker.context.env.get("PYTEST_PLUGINS"), "gatewright_forks"])
        imports = filter(None, [suite.env["PYTHONPATH"], str(folder)])
        env = {"PYTEST_PLUGINS": ",".join(plugins), "PYTHONPATH": os.pathsep.join(imports)}
        suite.run(limit * (3 * len(plan) + 1), env)
        return [mutants[number].id for what, number, _ in _logged(folder) if what == "killed"]


def _logged(folder: Path) -> Iterator[tuple[str, int, str]]:
    with open(folder / "log", encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
        for line in lines:
            what, number, test = line.removesuffix("\n").split(" ", 2)
            yield what, int(number), test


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
