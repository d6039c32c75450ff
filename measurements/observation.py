"""What observation adds to a cold run: observation.py REPOSITORY COMMAND CLEAN [ROUNDS]

Times COMMAND by hand and as an observed task, in turns, with CLEAN run before each. The task's time
is the whole `doit` command, from an empty cache. It works in a clone, so commit first.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median


def main(repository, command, clean, rounds="3"):
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as box:
        clone = Path(box, "repo")
        subprocess.run(["git", "clone", "-q", repository, clone], check=True)
        (clone / "manifests").mkdir(exist_ok=True)
        manifest = {"version": 1, "tasks": {"task": command}}
        (clone / "manifests/pipeline.yaml").write_text(json.dumps(manifest))
        env = os.environ | {"GATEWRIGHT_CACHE_DIR": f"{box}/cache"}

        def timed(line):
            began = time.perf_counter()
            subprocess.run(line, shell=True, cwd=clone, env=env, check=True, capture_output=True)
            return time.perf_counter() - began

        timed(f"{tools}/gatewright init && {command}")
        samples = {command: [], f"{tools}/doit task": []}
        for _ in range(int(rounds)):
            for line, seconds in samples.items():
                timed(f"rm -rf .gatewright {box}/cache; {clean}")
                seconds.append(timed(line))
        task = json.loads((clone / ".gatewright/run.json").read_text())["tasks"]["task"]
    bare, observed = map(median, samples.values())
    print(f"by hand {bare:.2f} s, observed {observed:.2f} s, ratio {observed / bare:.2f}")
    print(f"of the last run, the task itself took {task['seconds']:.2f} s, {task['key']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
