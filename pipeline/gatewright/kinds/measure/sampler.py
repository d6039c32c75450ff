"""Takes one sample of one variant in its own checkout."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gatewright.kinds.context import Context, listed
from gatewright.kinds.measure import caches, provenance
from gatewright.kinds.measure.log import Sample, present, timestamp
from gatewright.kinds.measure.stopwatch import Stopwatch, Timed, timing

_UNUSED = "the steps left the compilation cache empty, so they keep their output somewhere else"


@dataclass
class Sampler:
    context: Context
    stopwatch: Stopwatch
    variant: str
    root: Path  # of the checkout
    env: Mapping[str, str]
    tools: dict[str, str] | None = field(default=None, init=False)

    def take(self, state: str, output: Path, runner: Mapping[str, Any]) -> Sample:
        """The parts of a sample that differ from one run to the next."""
        settings, folder = self.context.task.settings, self.context.task.dir
        stores = caches.Caches(settings["caches"], self.root, folder, self.env)
        started, load = timestamp(datetime.now(UTC)), round(os.getloadavg()[0], 2)
        cache: dict[str, Any] = dict(caches.UNKNOWN)
        prepared: list[Timed] = []
        steps: list[Timed] = []
        trouble = ""
        try:
            stores.reach(state)
            output.write_bytes(b"")
            prepared = self._run(listed(settings.get("prepare")), output, keep_going=False)
            cache = stores.observe()
            if not any(run.code for run in prepared):
                steps = self._run(listed(settings["variants"][self.variant]), output, True)
                self.stopwatch.sweep()
            wrong = caches.contradiction(state, cache)
            if state and not wrong and _status(self.stopwatch, prepared + steps)[0] == "passed":
                wrong = _UNUSED if stores.observe()["compilation"]["state"] == "empty" else ""
            cache |= present({"contradiction": wrong})
        except OSError as error:
            trouble = f"the caches could not be read or emptied: {error.strerror}"
        finally:
            self.stopwatch.sweep()
        status, reason = _status(self.stopwatch, prepared + steps)
        if status == "passed" and (trouble := trouble or self._collect_tools(prepared + steps)):
            status = "cancelled" if self.stopwatch.cancelled else "collector-failed"
            reason = trouble
        return present({"reason": reason, "tools": self.tools}) | {
            "variant": self.variant,
            "status": status,
            "started": started,
            "boundaries": _boundaries(prepared, steps),
            "cache": cache | present({"asked": state}),
            "runner": {**runner, "load": load},
        }

    def _run(self, commands: list[str], output: Path, keep_going: bool) -> list[Timed]:
        runs: list[Timed] = []
        with open(output, "ab", buffering=0) as file:
            for command in commands:
                if self.stopwatch.cancelled or (runs and runs[-1].code and not keep_going):
                    break
                file.write(f"$ {command}\n".encode())
                runs.append(self.stopwatch.run(command, self._cwd, self.env, file))
                if runs[-1].code:  # a later step's output must not push this one's out of view
                    output.with_suffix(".failed").write_bytes(_tail(output))
        return runs

    @property
    def _cwd(self) -> Path:
        return self.root / self.context.task.dir

    def _collect_tools(self, runs: list[Timed]) -> str:
        if self.tools is not None:
            return ""
        commands = [run.command for run in runs]
        versions, trouble = provenance.tools(self.context, commands, self._cwd, self.env)
        self.tools = None if trouble else versions
        return trouble


def _tail(path: Path) -> bytes:
    with open(path, "rb") as file:
        file.seek(max(0, path.stat().st_size - 4000))
        return b"\n".join(file.read().splitlines()[-20:])


def _status(stopwatch: Stopwatch, runs: list[Timed]) -> tuple[str, str]:
    if stopwatch.cancelled:
        return "cancelled", "the campaign was interrupted"
    if late := [run for run in runs if run.timed_out]:
        return "timed-out", f"`{late[0].command}` ran past case_timeout"
    ends = [
        f"`{run.command}` " + (f"exited {run.code}" if run.code > 0 else f"got signal {-run.code}")
        for run in runs
        if run.code
    ]
    return "failed" if ends else "passed", "; ".join(ends)


def _boundaries(prepared: list[Timed], steps: list[Timed]) -> dict[str, Any]:
    prepare, interval, job = timing(prepared), timing(steps), timing(prepared + steps)
    if job:  # without our own look at the caches between the two
        job["seconds"] = round(sum(part.get("seconds", 0) for part in (prepare, interval)), 6)
    each = [{"name": run.command, "exit": run.code, **timing([run])} for run in steps]
    return present({"prepare": prepare, "steps": each, "interval": interval, "job": job})
