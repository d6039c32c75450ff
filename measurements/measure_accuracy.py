"""How far `uses: measure` can be trusted.

python measurements/measure_accuracy.py hyperfine    its medians beside hyperfine's
python measurements/measure_accuracy.py simulation   its verdicts on machines that drift
python measurements/measure_accuracy.py scale        the time to compare large logs
"""

import json
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from gatewright.kinds.measure import log
from gatewright.kinds.measure.comparison import compare
from gatewright.kinds.measure.selection import Choice
from harness import Project
from measure import drift, lanes

COMMANDS = {
    "true": "true",
    "sleep 50 ms": "sleep 0.05",
    "start Python": f"{shlex.quote(sys.executable)} -S -c pass",
    "hash 100 MB": "head -c 100000000 /dev/zero | sha256sum",
    "sleep 500 ms": "sleep 0.5",
}


def hyperfine(project, blocks=6, runs=4):
    """The two take turns, so that drift falls on both."""
    lanes.declare(project, COMMANDS, samples=runs, warmups=1)
    project.commit()
    theirs, export = defaultdict(list), project.box / "hyperfine.json"
    for _ in range(blocks):
        assert not project.gate("measure").findings
        options = ["--warmup=1", f"--runs={runs}", f"--export-json={export}"]
        command = ["hyperfine", *options, *COMMANDS.values()]
        subprocess.run(command, env=project.env, check=True, capture_output=True)
        for name, result in zip(COMMANDS, json.loads(export.read_text())["results"], strict=True):
            theirs[name] += result["times"]
    taken = [sample for sample in lanes.samples(project) if "round" in sample]
    for name, times in theirs.items():
        ours = median(s["boundaries"]["interval"]["seconds"] for s in taken if s["variant"] == name)
        gap = ours - median(times)
        agrees = "agrees" if abs(gap) <= max(0.002, 0.02 * median(times)) else "DIFFERS"
        print(f"{name:14}{ours * 1000:8.2f} ms, hyperfine{median(times) * 1000:8.2f} ms: {agrees}")


def simulation(project, trials=2000):
    def share(name, gap, *verdicts):
        found = Counter()
        for seed in range(trials):
            taken = drift.campaign(random.Random(f"{name}{seed}"), name, {"a": 1, "b": gap})
            samples = [lanes.sample(slot.variant, seconds, slot.round) for slot, seconds in taken]
            (group,) = compare("", dict(enumerate(samples)), Choice())["groups"]
            found[group["contrasts"][0]["verdict"]] += 1
        return sum(found[verdict] for verdict in verdicts) / trials

    for name in drift.DRIFTS:
        wrong, right = share(name, 1, "faster", "slower"), share(name, 1.2, "slower")
        print(f"{name:7} identical called different {wrong:5.1%}; 20% gap found {right:6.1%}")


def scale(project):
    generator, path = random.Random(0), project.root / lanes.LOG
    for count in (2_000, 20_000):
        path.unlink(missing_ok=True)
        times = (generator.uniform(1, 2) for _ in range(count))
        log.append(path, (lanes.sample("ab"[n % 2], t, n // 2) for n, t in enumerate(times)))
        began = time.perf_counter()
        assert project.gatewright("compare").code == 0
        print(f"{count:6} samples: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {f.__name__: f for f in (hyperfine, simulation, scale)}[sys.argv[1]](Project(folder))
