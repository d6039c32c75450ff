"""Telling a crash from a clean error, and naming its cause so that like crashes go together."""

import os
import re
from typing import NamedTuple

from gatewright.kinds.context import Context
from gatewright.kinds.trial import workers
from gatewright.model.findings import Location
from gatewright.workspace.processes import Completed

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PYTHON = "Traceback (most recent call last)"
_PYTHON_FRAME = re.compile(r'File "(?P<file>[^"\n]+)", line (?P<line>\d+), in (?P<function>\S+)')
_PYTHON_ERROR = re.compile(r"^([A-Za-z_][\w.]*)(?::|$)", re.MULTILINE)
_RUST = re.compile(r"panicked at (?:'.{0,500}', )?([^\s:]+):(\d+):\d+")
_NODE_FRAME = re.compile(
    r"^ +at (?:(?P<function>[^(\n]{1,200}) \()?(?:file://)?(?P<file>[^\n()]{1,500}):(?P<line>\d+):\d+",
    re.MULTILINE,
)
_NODE_ERROR = re.compile(r"^(\w*(?:Error|Exception))\b", re.MULTILINE)
_OTHERS = {
    "an uncaught exception": re.compile(r'^Node\.js v\d|^Exception in thread "', re.MULTILINE),
    "a panic": re.compile(r"^goroutine \d+ \[", re.MULTILINE),
    "a sanitizer report": re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: "),
}


class Symptom(NamedTuple):
    cause: str
    location: Location | None = None

    @property
    def pinned(self) -> str:
        """For a ledger, which must outlive edits that move lines."""
        return re.sub(r":\d+$", "", self.cause)


def read(done: Completed, context: Context) -> Symptom | None:
    """None for a success or a clean error."""
    if done.timed_out:
        return Symptom("a hang")
    text = _COLOUR.sub("", (done.stdout + b"\n" + done.stderr).decode(errors="replace"))
    if _PYTHON in text:
        last = text.rpartition(_PYTHON)[2]
        frames = list(_PYTHON_FRAME.finditer(last))[::-1]
        return _thrown(_PYTHON_ERROR.search(last), frames, context)
    if panic := _RUST.search(text):
        where = _ours(panic[1], panic[2], context)
        return Symptom(f"a panic at {where or f'{os.path.basename(panic[1])}:{panic[2]}'}", where)
    if (frames := list(_NODE_FRAME.finditer(text))) and (error := _NODE_ERROR.search(text)):
        return _thrown(error, frames, context)
    for cause, pattern in _OTHERS.items():
        if pattern.search(text):
            return Symptom(cause)
    if done.code in context.task.settings["exits"] or done.code == 0:
        return None
    return Symptom(
        workers.signal_name(done.code) or f"exit status {done.code}, which is not listed"
    )


def _thrown(error: re.Match[str] | None, frames: list[re.Match[str]], context: Context) -> Symptom:
    """Named for the innermost frame of the project's own code, where the mending will be."""
    name = error[1] if error else "a traceback"
    for frame in frames:
        if where := _ours(frame["file"], frame["line"], context):
            return Symptom(f"{name} in {frame['function'] or '<module>'} at {where}", where)
    return Symptom(name)


def _ours(file: str, line: str, context: Context) -> Location | None:
    installed = re.search(r"/(site-packages|node_modules)/", file)
    for folder in (context.dir, context.root):
        path = context.show(folder / file)
        if not (installed or os.path.isabs(path)) and os.path.isfile(folder / file):
            return Location(path, int(line))
    return None
