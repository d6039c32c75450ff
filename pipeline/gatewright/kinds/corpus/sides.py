"""The sides that run: a Python function, a long-lived program, or a command for each case."""

import base64
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from gatewright.kinds.context import Context, Settings
from gatewright.kinds.corpus import outcomes
from gatewright.kinds.corpus.cases import Case
from gatewright.kinds.corpus.outcomes import (
    ACCEPTED,
    CRASHED,
    REJECTED,
    TIMED_OUT,
    UNFIT,
    VALUE,
    Outcome,
)
from gatewright.kinds.corpus.server import CannotStart, Read, Server
from gatewright.kinds.trial.workers import Worker, ending
from gatewright.model.findings import Finding, Refusal
from gatewright.model.units import show_size
from gatewright.workspace import processes

# Each way to be a side, with the other keys that it takes.
_KEYS = {
    "call": {"python", "input", "output", "rejects", "accepts", "env"},
    "serve": {"input", "output", "env"},
    "run": {"output", "rejects", "accepts", "env"},
    "golden": {"frozen"},
}
# Python and Node exit with status 1 on an uncaught error, as many programs do on bad input.
_UNCAUGHT = re.compile(
    rb"^Traceback \(most recent call last\):|^thread .* panicked at |^Node\.js v\d", re.MULTILINE
)
_SHELL_SAFE = re.compile(r"[^\s*?\[]+")
_quote = json.encoder.encode_basestring_ascii


def validate(settings: Settings, context: Context) -> None:
    """What the schema cannot say: which keys go together."""
    problems = [
        Finding("corpus/settings", f"the side '{name}' {fault}", context.where("sides", name))
        for name, side in settings["sides"].items()
        for fault in _faults(side)
    ]
    if sum("golden" in side for side in settings["sides"].values()) > 1:
        message = "only one side may be `golden`"
        problems.append(Finding("corpus/settings", message, context.where("sides")))
    if problems:
        raise Refusal(*problems)


def _faults(side: Settings) -> Iterator[str]:
    ways = [key for key in side if key in _KEYS]
    if len(ways) != 1:
        yield "needs exactly one of call, serve, run and golden"
        return
    way = ways[0]
    yield from (
        f"cannot have '{key}' with '{way}'" for key in side if key not in {way, *_KEYS[way]}
    )
    if side.get("output") == "lines" and way != "run":
        yield "can have `output: lines` only with 'run'"
    endings = [*side.get("rejects", ()), *side.get("accepts", ())]
    if way in ("call", "run") and any(isinstance(e, int) != (way == "run") for e in endings):
        names = "exit statuses" if way == "run" else "the names of exceptions"
        yield f"needs {names} in 'rejects' and 'accepts'"


class Side:
    """One worker's own copy of a side."""

    def __init__(self, name: str, settings: Settings, worker: Worker) -> None:
        self.name, self.settings, self.worker = name, settings, worker
        self.form = settings.get("input", "text")
        self.server = None
        if "run" not in settings:
            command = settings.get("serve") or self._adapter()
            pipe = worker.home / f"{name}.replies"
            self.server = Server(worker, command, settings.get("env", {}), pipe)

    def _adapter(self) -> list[str]:
        context, side = self.worker.context, dict(self.settings)
        python = side.get("python", sys.executable)
        if "/" in python and not os.path.isabs(python):
            python = str(context.path(python))
        if side["call"].startswith("/"):
            side["call"] = f"{context.root}{side['call']}"
        return [python, str(Path(__file__).with_name("adapter.py")), json.dumps(side)]

    def stop(self) -> None:
        if self.server:
            self.server.stop()

    def answer(
        self, cases: Sequence[Case], first: int, timeout: float, read: Read
    ) -> list[Outcome]:
        """Outcomes for cases that have been read. `first` numbers their requests."""
        try:
            if self.server:
                return self._ask(self.server, cases, first, timeout, read)
            return [self._run(case, timeout) for case in cases]
        except CannotStart as error:
            why, printed = error.args
            message = f"the side '{self.name}' cannot start: {why}"
            where = self.worker.context.where("sides", self.name)
            raise Refusal(Finding("corpus/broken-side", message, where, "", printed)) from None

    def _ask(
        self, server: Server, cases: Sequence[Case], first: int, timeout: float, read: Read
    ) -> list[Outcome]:
        unfit, requests = {}, []
        with self.worker.scratch() if self.form == "path" else nullcontext() as folder:
            for number, case in enumerate(cases, first):
                try:
                    line = f'{{"id":{number},"input":{self._input(case, folder, number)}}}\n'
                    requests.append((number, line.encode()))
                except ValueError as error:
                    form = "UTF-8 text" if isinstance(error, UnicodeError) else "JSON"
                    unfit[number] = Outcome(UNFIT, why=f"it is not {form}")
            replies = iter(server.ask(requests, timeout, read))
        results = [unfit.get(n) or next(replies) for n in range(first, first + len(cases))]
        if self.settings.get("output") == "none":
            return [Outcome(ACCEPTED) if result.kind == VALUE else result for result in results]
        return results

    def _input(self, case: Case, folder: Path | None, number: int) -> str:
        if case.data is None:
            return _quote(f"{self.worker.context.root}/{case.file}")
        if folder:
            return _quote(self._path(case, folder / str(number)))
        if self.form == "bytes":
            return f'"{base64.b64encode(case.data).decode()}","base64":true'
        if self.form == "json":
            return json.dumps(outcomes.parse(case.data))
        return _quote(case.data.decode())

    def _path(self, case: Case, folder: Path) -> str:
        """The case as a file, at a path that survives an unquoted `$CASE`."""
        real = f"{self.worker.context.root}/{case.file}"
        if not case.line and _SHELL_SAFE.fullmatch(real):
            return real
        folder.mkdir()
        name = "case" if case.line > 0 else re.sub(r"[\s*?\[]", "_", os.path.basename(real))
        if case.line:
            (folder / name).write_bytes(case.data or b"")
        else:
            (folder / name).symlink_to(real)
        return str(folder / name)

    def _run(self, case: Case, timeout: float) -> Outcome:
        side = self.settings
        with self.worker.scratch() as folder:
            (folder / "scratch").mkdir()
            env = {"CASE": self._path(case, folder / "case"), "SCRATCH": f"{folder}/scratch"}
            env |= side.get("env", {})
            done = self.worker.run(side["run"], env=env, stdin=case.data or b"", timeout=timeout)
        if done.timed_out:
            return Outcome(TIMED_OUT, printed=outcomes.tail(done.stderr))
        if done.code == 0:
            return _value(done, side.get("output", "json"))
        printed = outcomes.tail(done.stderr or done.stdout)
        if done.code in (126, 127):
            raise CannotStart(ending(done.code), printed)
        if _UNCAUGHT.search(done.stderr):
            return Outcome(CRASHED, None, f"an uncaught error, with {ending(done.code)}", printed)
        for key, kind in (("rejects", REJECTED), ("accepts", ACCEPTED)):
            if done.code in side.get(key, ()):
                said = (done.stderr or done.stdout)[:2000].decode(errors="replace").strip()
                return Outcome(kind, why=said.replace(env["CASE"], "$CASE"))
        return Outcome(CRASHED, None, ending(done.code), printed)


def _value(done: processes.Completed, output: str) -> Outcome:
    if output == "none":
        return Outcome(ACCEPTED)
    if done.truncated and len(done.stdout) == processes.OUTPUT_LIMIT:
        return Outcome(CRASHED, why=f"its output is over {show_size(processes.OUTPUT_LIMIT)}")
    if output == "lines":
        return Outcome(VALUE, done.stdout.decode(errors="surrogateescape").split("\n"))
    try:
        return Outcome(VALUE, outcomes.parse(done.stdout), raw=done.stdout)
    except ValueError as error:
        return Outcome(
            CRASHED, None, f"its output is not JSON: {error}", outcomes.tail(done.stdout)
        )
