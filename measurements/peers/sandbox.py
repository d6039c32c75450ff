"""Runs one task runner in a repository and home folder of its own, and times it."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from adapters import Adapter

QUIET_ENV = {
    "DO_NOT_TRACK": "1",
    "NO_COLOR": "1",
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "NX_NO_CLOUD": "true",
    "MOON_OFFLINE": "true",
    "PROTO_OFFLINE": "1",
    "npm_config_update_notifier": "false",
    "npm_config_offline": "true",
}


@dataclass
class Result:
    code: int
    wall: float
    cpu: float
    rss_mb: float
    ran: int


def kill_tree(pid: int) -> None:
    """SIGKILL a process we started, and its descendants."""
    tree = [pid]
    for parent in tree:
        for listing in Path(f"/proc/{parent}/task").glob("*/children"):
            with suppress(OSError):
                tree += map(int, listing.read_text().split())
    for member in tree:
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


class Sandbox:
    """One tool's repository, HOME and logs. Tasks append a line to ran.log, beside HOME."""

    def __init__(self, root: Path, tool: Adapter, tasks: tuple[str, ...], timeout: float = 300):
        self.root, self.tool, self.tasks, self.timeout = root, tool, tasks, timeout
        self.repo = root / "repo"
        for name in ("home", "bin", "tmp"):
            (root / name).mkdir(parents=True, exist_ok=True)
        (root / "ran.log").touch()
        self.env = QUIET_ENV | tool.env
        self.env |= {"HOME": str(root / "home"), "TMPDIR": str(root / "tmp")}
        self.env["PATH"] = f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def executions(self) -> int:
        return len((self.root / "ran.log").read_text().splitlines())

    def start(self, argv: list[str] | None = None) -> subprocess.Popen:
        with open(self.root / "tool.log", "ab") as log:
            return subprocess.Popen(
                argv or self.tool.argv(self.tasks), cwd=self.repo, env=self.env,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True,
            )  # fmt: skip

    def run(self, argv: list[str] | None = None) -> Result:
        before, began = self.executions(), time.perf_counter()
        process = self.start(argv)
        watchdog = threading.Timer(self.timeout, kill_tree, [process.pid])
        watchdog.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        cpu, ran = usage.ru_utime + usage.ru_stime, self.executions() - before
        return Result(process.returncode, wall, cpu, usage.ru_maxrss / 1024, ran)
