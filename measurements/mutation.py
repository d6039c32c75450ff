"""Wall time for one mutant: the `mutation` gate against cosmic-ray, on one Python project.

    python measurements/mutation.py PROJECT src/PACKAGE 'pytest -x -q' PATH/TO/cosmic-ray

Both get the same files and the same test command, in a copy of PROJECT. The gate's time is the
whole `doit` run, with its copies and controls. cosmic-ray's is `exec` alone, on as many of its
mutants as it finishes in --seconds; it takes them in random order.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def gate(root: Path, package: str, test: str, jobs: int) -> tuple[int, float]:
    task = {"uses": "mutation", "files": f"{package}/**/*.py", "test": test}
    (root / "manifests").mkdir(exist_ok=True)
    (root / "manifests/pipeline.yaml").write_text(json.dumps({"version": 1, "tasks": {"m": task}}))
    tools = Path(sys.executable).parent
    subprocess.run([tools / "gatewright", "init"], cwd=root, check=True, capture_output=True)
    began = time.perf_counter()
    subprocess.run([tools / "doit", "m", "--force", "-n", str(jobs)], cwd=root, capture_output=True)
    seconds = time.perf_counter() - began
    record = json.loads((root / ".gatewright/run.json").read_text())
    return sum(record["tasks"]["m"]["facts"]["mutants"].values()), seconds


def cosmic_ray(root: Path, package: str, test: str, tool: str, limit: float) -> tuple[int, float]:
    (root / "cr.toml").write_text(
        f"[cosmic-ray]\nmodule-path = {json.dumps(package)}\ntimeout = 30.0\n"
        f"excluded-modules = []\ntest-command = {json.dumps(test)}\n"
        '[cosmic-ray.distributor]\nname = "local"\n'
    )
    env = os.environ | {"PYTHONPATH": str((root / package).parent)}
    subprocess.run([tool, "init", "cr.toml", "cr.db"], cwd=root, check=True)
    began = time.perf_counter()
    with subprocess.Popen(
        [tool, "exec", "cr.toml", "cr.db"], cwd=root, env=env, process_group=0
    ) as run:
        try:
            run.wait(limit)
            unfinished = 0
        except subprocess.TimeoutExpired:
            os.killpg(run.pid, signal.SIGKILL)
            unfinished = 1  # counted in its favour
    seconds = time.perf_counter() - began
    dump = subprocess.check_output([tool, "dump", "cr.db"], cwd=root, text=True)
    return unfinished + sum(json.loads(line)[1] is not None for line in dump.splitlines()), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("project", "package", "test", "cosmic_ray"):
        parser.add_argument(name)
    parser.add_argument("--seconds", type=float, default=30)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GATEWRIGHT_CACHE_DIR"] = f"{folder}/cache"
        root = Path(shutil.copytree(given.project, f"{folder}/project", symlinks=True))
        common = root, given.package, given.test
        rows = {f"gatewright -n {jobs}": gate(*common, jobs) for jobs in (1, 2)}
        rows["cosmic-ray"] = cosmic_ray(*common, given.cosmic_ray, given.seconds)
    for name, (mutants, seconds) in rows.items():
        print(f"{name:16} {mutants:4} mutants in {seconds:5.1f} s: {seconds / mutants:.3f} s each")


if __name__ == "__main__":
    main()
