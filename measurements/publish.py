"""Times what the reports add to a run with nothing to do, imports included.

Usage: python measurements/publish.py FOLDER [TASKS...]

Each sample is a new process that has loaded only what the engine has by then. FOLDER is scratch
space, on the kind of disk to be measured.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = 31

SAMPLE = """
import gc, json, sys, time
import doit.cmd_run
import gatewright.engine, gatewright.model.findings, gatewright.model.task
import gatewright.model.units, gatewright.workspace.files
record = json.load(open(sys.argv[1] + "/record.json"))
gc.freeze()
began = time.perf_counter()
from gatewright.engine.publish import publish
publish(sys.argv[1], record, "")
print(time.perf_counter() - began)
"""


def prepare(root: Path, count: int) -> None:
    (root / ".gatewright/logs").mkdir(parents=True)
    tasks = {}
    for n in range(count):
        log = f".gatewright/logs/{n}.log"
        (root / log).write_text("test_something.py ........ [100%]\n" * 60)
        tasks[f"test:package{n}"] = {
            "status": "reused",
            "line": 3,
            "needs": [f"test:package{n // 2}"] * (n > 0),
            "reason": "nothing that it read has changed",
            "fingerprint": f"{n:064x}",
            "key": "observed",
            "start": round(n / 7000, 4),
            "seconds": 0.0002,
            "saved": round(1 + n / 7, 3),
            "tests": {"passed": 480, "failed": 0, "skipped": 2},
            "log": log,
        }
    about = {"version": 1, "gatewright": "0", "status": "passed", "started": "2027-01-31T12:00:00Z"}
    (root / "record.json").write_text(json.dumps(about | {"tasks": tasks}))


def main(folder: str, *counts: str) -> None:
    for count in map(int, counts or (30, 600, 6000)):
        with tempfile.TemporaryDirectory(dir=folder) as root:
            prepare(Path(root), count)
            command = [sys.executable, "-c", SAMPLE, root]
            times = [1000 * float(subprocess.check_output(command)) for _ in range(SAMPLES)]
        print(f"{count} tasks: median {statistics.median(times):.2f} ms, least {min(times):.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
