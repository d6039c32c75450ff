"""How often the `crash` gate accuses a plain overwrite of a small file, and write-then-rename.

python measurements/crash.py [RUNS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SAVES = {
    "overwrite": "import sys\nwith open(sys.argv[1], 'w') as file: file.write('whole')",
    "rename": (
        "import os, sys\nwith open(sys.argv[1] + '.new', 'w') as file: file.write('whole')\n"
        "os.replace(sys.argv[1] + '.new', sys.argv[1])"
    ),
}


def main(runs: int) -> None:
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        root, tasks = Path(folder), {}
        for name, script in SAVES.items():
            (root / f"{name}.py").write_text(script)
            save = f"{sys.executable} -S {name}.py $SCRATCH/db"
            tasks[name] = {"uses": "crash", "save": save, "verify": "grep -qx whole $SCRATCH/db"}
        (root / "manifests").mkdir()
        (root / "manifests/pipeline.yaml").write_text(json.dumps({"version": 1, "tasks": tasks}))
        subprocess.run([tools / "gatewright", "init"], cwd=root, check=True, capture_output=True)
        codes: dict[str, list[str]] = {name: [] for name in SAVES}
        for _ in range(runs):
            subprocess.run([tools / "doit", "ci"], cwd=root, capture_output=True)
            for name, task in json.loads((root / ".gatewright/run.json").read_text())[
                "tasks"
            ].items():
                found = [finding["code"] for finding in task.get("findings", ())]
                codes.get(name, []).append(" ".join(found) or task["status"])
    for name, seen in codes.items():
        print(name, {result: seen.count(result) for result in seen})


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
