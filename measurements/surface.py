"""Times `doit surface` against GraphForge's own gate.

    python measurements/surface.py CHECKOUT [ROUNDS]

CHECKOUT is a scratch clone of CurateLabs/graphforge. This adds a pipeline and a converted ledger
to it, and edits two of its files (every line moves, and a function is added), then restores them.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(sys.executable).parent
PIPELINE = "version: 1\ntasks:\n  surface: {uses: surface, rust: crates/graphforge-api}\n"
EDITED = ("lib.rs", "checkpoints.rs")  # the crate's largest file, and one with many linked tests


def main(checkout: Path, rounds: int, scratch: str) -> None:
    def timed(*command: str | Path, cache: str = "warm") -> float:
        env = os.environ | {"GATEWRIGHT_CACHE_DIR": f"{scratch}/{cache}"}
        began = time.perf_counter()
        done = subprocess.run(command, cwd=checkout, env=env, capture_output=True)
        assert done.returncode in (0, 1), done
        return time.perf_counter() - began

    def gate(cache: str = "warm") -> float:
        seconds = timed(BIN / "doit", "surface", cache=cache)
        task = json.loads((checkout / ".gatewright/run.json").read_text())["tasks"]["surface"]
        assert task["status"] in ("passed", "failed") and task["checks"] >= 478, task
        return seconds

    (checkout / "manifests").mkdir(exist_ok=True)
    (checkout / "manifests/pipeline.yaml").write_text(PIPELINE)
    timed(BIN / "gatewright", "init")
    manifest = "tests/contracts/non-cypher-rust-surface.json"
    timed(BIN / "gatewright", "accept", "surface", "--from", manifest)
    samples: dict[str, list[float]] = {"their script": [], "cold": []}
    for turn in range(rounds):
        samples["their script"].append(
            timed(sys.executable, "scripts/ci/non-cypher-surface-gate.py")
        )
        subprocess.run(["rm", "-rf", checkout / ".gatewright"], check=True)
        samples["cold"].append(gate(f"cold-{turn}"))
        for name in EDITED:
            file = checkout / "crates/graphforge-api/src" / name
            before = file.read_bytes()
            gate()
            try:
                file.write_bytes(b"// %d\n" % turn + before + b"pub fn added_%d() {}\n" % turn)
                samples.setdefault(f"after editing {name}", []).append(gate())
            finally:
                file.write_bytes(before)
    theirs = statistics.median(samples["their script"])
    for name, seconds in samples.items():
        median = statistics.median(seconds)
        print(f"{name:30} {median:.3f} s  {median / theirs:.2f}x  (min {min(seconds):.3f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 7, folder)
