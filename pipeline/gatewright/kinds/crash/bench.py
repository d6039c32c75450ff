"""One folder to save into, and the task's three commands run on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gatewright.kinds.crash import aim
from gatewright.kinds.trial.workers import Worker
from gatewright.model.units import show_size
from gatewright.workspace.processes import Completed

_LISTED = 8


@dataclass(frozen=True)
class Bench:
    worker: Worker
    folder: Path  # holds $SCRATCH and $TMPDIR, since a save may write its draft in either
    seed: int

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def env(self) -> dict[str, str]:
        temporary = str(self.folder / "tmp")
        return {"SCRATCH": str(self.scratch), "TMPDIR": temporary, "SEED": str(self.seed)}

    def prepare(self) -> Completed:
        """By default an earlier save: a first one that is killed rightly leaves nothing."""
        settings = self.worker.context.task.settings
        return self.worker.run(settings.get("prepare", settings["save"]), env=self.env)

    def save(self, moment: aim.Moment | None = None) -> aim.Save:
        command = self.worker.context.task.settings["save"]
        return aim.run(self.worker, command, self.env, self.folder, moment)

    def verify(self) -> Completed:
        return self.worker.run(self.worker.context.task.settings["verify"], env=self.env)

    def files(self) -> list[Path]:
        return sorted(p for p in self.scratch.rglob("*") if p.is_file() and not p.is_symlink())

    def listing(self) -> str:
        files = self.files()
        shown = [
            f"{file.relative_to(self.scratch)} ({show_size(file.stat().st_size)})"
            for file in files[:_LISTED]
        ]
        return ", ".join(shown + ["..."] * (len(files) > _LISTED)) or "no files"

    def tidy(self, output: str) -> str:
        return output.replace(str(self.scratch), "$SCRATCH")


@contextmanager
def bench(worker: Worker, seed: int) -> Iterator[Bench]:
    with worker.scratch() as folder:
        (folder / "scratch").mkdir()
        (folder / "tmp").mkdir()
        yield Bench(worker, folder, seed)
