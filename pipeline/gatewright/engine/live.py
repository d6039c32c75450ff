"""The tasks that are running, redrawn in place at the foot of a terminal."""

import time
from collections.abc import Callable

from rich import live
from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from gatewright.model.units import show_seconds
from gatewright.report.terminal import safe


class Live:
    def __init__(self) -> None:
        self.running: dict[str, tuple[float, str]] = {}
        self.spinner, self.drawn = Spinner("dots", style="cyan"), 0.0
        # No refresh thread: this process forks.
        self.view = live.Live(
            console=Console(highlight=False),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.view.start()

    def add(self, name: str, reason: str) -> None:
        self.running[name] = time.monotonic(), reason

    def remove(self, name: str) -> None:
        self.running.pop(name, None)

    def print(self, lines: str) -> None:
        self.view.console.print(Text.from_ansi(lines), soft_wrap=True)

    def draw(self, done: int, total: int, progress: Callable[[str], str]) -> None:
        now = time.monotonic()
        if now - self.drawn < 0.08:
            return
        self.drawn, table = now, Table.grid(padding=(0, 1))
        for name, (began, reason) in self.running.items():
            detail = Table.grid(padding=(0, 1))
            words = progress(name).split(" ", 2)
            if len(words) > 1 and words[0].isdecimal() and words[1].isdecimal():
                bar = ProgressBar(int(words[1]), int(words[0]), width=20)
                detail.add_row(bar, Text(safe(f"{words[0]}/{' '.join(words[1:])}"), no_wrap=True))
            else:
                detail.add_row(Text(safe(reason), "dim", no_wrap=True, overflow="ellipsis"))
            table.add_row(self.spinner, Text(safe(name)), show_seconds(now - began), detail)
        table.add_row("", Text(f"{done}/{total}", "dim"), "", ProgressBar(total, done, width=20))
        self.view.update(table, refresh=True)

    def close(self) -> None:
        self.view.stop()
