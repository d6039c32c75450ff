"""Commands that a gate starts: bounded in time and output, and ended as a whole tree."""

import os
import re
import select
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

Command = str | Sequence[str]  # text goes to the shell

OUTPUT_LIMIT = 16 << 20
# What writes to these may die of SIGPIPE, which is no failure; `! a | grep -q b` would even pass.
_STOPS_READING = r"\|\s*(head\b|[ef]?grep\b[^|;&\n]* -(\w*[qml]|-quiet|-silent|-max-count))"


class Completed(NamedTuple):
    code: int  # negative for a signal
    stdout: bytes
    stderr: bytes
    seconds: float
    timed_out: bool = False
    truncated: bool = False  # a stream passed the limit, and only its end was kept

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    def tail(self, lines: int = 20) -> str:
        """The end of what it printed, for a finding's detail."""
        text = (self.stdout[-8000:] + self.stderr[-8000:]).decode(errors="replace")
        return "\n".join(text.splitlines()[-lines:])


def shell(script: str, *args: str) -> list[str]:
    """The command that runs a script. Its first failure ends it, in any line or part of a pipe."""
    program = ["/bin/sh"]
    piped = re.search(r"(?<!\|)\|(?!\|)", script)
    if piped and (re.search(r"\|\s*tee\b", script) or not re.search(_STOPS_READING, script)):
        if os.path.realpath("/bin/sh").endswith("dash"):  # which has no pipefail
            program = ["/bin/bash", "--posix", "-O", "xpg_echo"]
        program += ["-o", "pipefail"]
    return [*program, "-ec" if "\n" in script.strip() else "-c", script, "sh", *args]


def spawn(
    command: Command,
    cwd: str | os.PathLike[str],
    env: Mapping[str, str],
    memory: int | None = None,
    **streams: Any,
) -> "subprocess.Popen[bytes]":
    """Start a command in a process group of its own, with at most `memory` bytes of data."""
    argv = shell(command) if isinstance(command, str) else list(command)
    if memory:
        # The shell sets the limit, because code between fork and exec is unsafe with threads.
        argv = ["/bin/sh", "-c", f'ulimit -d {memory >> 10} 2>/dev/null; exec "$@"', "sh", *argv]
    streams.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.Popen(argv, cwd=cwd, env=env, process_group=0, **streams)


def kill_tree(pid: int, sig: int = signal.SIGKILL) -> None:
    """Signal the group that `pid` leads, and descendants that have left that group."""
    import psutil

    members = []
    with suppress(psutil.Error):
        members = psutil.Process(pid).children(recursive=True)
    kill_group(pid, sig)
    for member in members:
        with suppress(psutil.Error):
            member.send_signal(sig)


def kill_group(pid: int, sig: int = signal.SIGKILL) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, sig)


def run(
    command: Command,
    cwd: str | os.PathLike[str],
    env: Mapping[str, str],
    stdin: bytes = b"",
    timeout: float | None = None,
    memory: int | None = None,
    limit: int = OUTPUT_LIMIT,
) -> Completed:
    """Run to the end. A program that cannot be started gives status 127, as in a shell."""
    began, pipe = time.perf_counter(), subprocess.PIPE
    try:
        process = spawn(command, cwd, env, memory, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        return Completed(127, b"", f"{error.filename}: {error.strerror}\n".encode(), 0)
    deadline = began + (timeout or float("inf"))
    with process:
        try:
            stdout, stderr = _exchange(process, stdin, deadline, limit + 1)
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.perf_counter() if timeout else None)
        finally:
            timed_out = process.poll() is None
            (kill_tree if timed_out else kill_group)(process.pid)
    truncated = max(len(stdout), len(stderr)) > limit
    seconds = time.perf_counter() - began
    return Completed(
        process.returncode, stdout[-limit:], stderr[-limit:], seconds, timed_out, truncated
    )


def _exchange(
    process: "subprocess.Popen[bytes]", stdin: bytes, deadline: float, keep: int
) -> list[bytes]:
    """Feed the process, and keep the last `keep` bytes of each of its two streams."""
    assert process.stdin and process.stdout and process.stderr
    kept = {process.stdout.fileno(): bytearray(), process.stderr.fileno(): bytearray()}
    unsent = memoryview(stdin)
    with selectors.PollSelector() as selector:
        selector.register(process.stdin, selectors.EVENT_WRITE)
        for descriptor in kept:
            selector.register(descriptor, selectors.EVENT_READ)
        while selector.get_map() and (left := deadline - time.perf_counter()) > 0:
            # A child left in the background may hold the pipes open after the command has ended.
            ended = process.poll() is not None
            if ended:
                kill_group(process.pid)
            ready = selector.select(0 if ended else min(left, 0.05))
            if ended and not ready:
                break
            for key, _ in ready:
                if key.fd not in kept:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[: select.PIPE_BUF]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(key.fd)
                        process.stdin.close()
                elif chunk := os.read(key.fd, 1 << 16):
                    kept[key.fd] += chunk
                    del kept[key.fd][:-keep]
                else:
                    selector.unregister(key.fd)
    return [bytes(stream) for stream in kept.values()]
