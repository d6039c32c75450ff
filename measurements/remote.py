"""Times the shared cache, the split into shards, and a Dask cluster, all on loopback.

Usage: python measurements/remote.py FOLDER cache|shards|cluster

FOLDER is scratch space, and must not exist. `cache` needs nginx, and `cluster` needs distributed.
"""

import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import cache_servers
import dask_cluster
from gatewright.engine import shards
from gatewright.manifest import graph
from gatewright.model.task import Task
from harness import Project


def timed(label: str, project: Project, *args: str, **env: str) -> float:
    began = time.perf_counter()
    result = project.doit("ci", *args, **env)
    seconds = time.perf_counter() - began
    assert result.code == 0, result.out
    counts = f"{len(result.ran)} ran, {len(result.having('reused'))} reused"
    print(f"{label}: {seconds:.2f} s ({counts})", *result.record.get("warnings", ()), flush=True)
    return seconds


def cache(box: Path) -> None:
    project = Project(box)
    project.write(".gitignore", "out\n")

    def afresh(label: str, url: str, write: str = "") -> None:
        clone = project.clone(name := f"{time.time_ns()}/repo")
        env = {"GATEWRIGHT_REMOTE": url, "GATEWRIGHT_REMOTE_WRITE": write}
        timed(label, clone, GATEWRIGHT_CACHE_DIR=f"{box}/{name}-cache", **env)

    def outputs(count: int, size: str) -> None:
        make = f"mkdir -p out && head -c {size} /dev/urandom > out/$N"
        matrix = {"N": list(map(str, range(count)))}
        project.manifest({"make": {"run": make, "matrix": matrix, "outputs": ["out/$N"]}})
        project.commit()

    with cache_servers.nginx(box / "nginx") as url:
        for count, size in [(20, "10K"), (200, "10K"), (1, "500M")]:
            outputs(count, size)
            afresh(f"{count} x {size}, no server", "")
            afresh(f"{count} x {size}, run and upload", url, "1")
            afresh(f"{count} x {size}, download", url)
    outputs(200, "10K")
    with cache_servers.strict() as server:
        afresh("200 x 10K, filling the test server", server.url, "1")
        for delay in (0.05, 2, 3600):
            server.meddle = lambda handler, delay=delay: server.stopping.wait(delay) and 404
            afresh(f"200 x 10K, each answer after {delay} s", server.url)
    afresh("200 x 10K, dead server", server.url, "1")


def split(box: Path) -> None:
    draw = random.Random(0)
    for count in (100, 1000, 10_000):
        tasks = {f"build{n}": Task(f"build{n}", steps=("x",)) for n in range(count // 10)}
        for n, build in enumerate(draw.choices(list(tasks), k=count - len(tasks))):
            tasks[f"test{n}"] = Task(f"test{n}", steps=("x",), needs=(build,))
        seconds = {name: draw.lognormvariate(2, 1) for name in tasks}
        began = time.perf_counter()
        parts = shards.split(tasks, graph.in_order(tasks, tasks), 8, seconds)
        took = time.perf_counter() - began
        heaviest = max(sum(map(seconds.get, graph.in_order(tasks, part))) for part in parts)
        over = heaviest / (sum(seconds.values()) / 8) - 1
        print(f"{count} tasks in 8 parts: {took:.3f} s; the heaviest is {over:.1%} over an eighth")


def cluster(box: Path) -> None:
    project = Project(box)
    with dask_cluster.running(box / "dask") as dask:

        def chain(length: int) -> float:
            needs = [[], *([f"t{n}"] for n in range(length - 1))]
            project.manifest({f"t{n}": {"run": "true", "needs": e} for n, e in enumerate(needs)})
            return timed(f"a chain of {length}", project, "--cluster", dask.address, "--force")

        def waiting(label: str) -> float:
            matrix = {"N": list(map(str, range(32)))}
            project.manifest({"wait": {"run": "sleep 2", "matrix": matrix}})
            return timed(f"32 tasks of 2 s, {label}", project, "--cluster", dask.address, "--force")

        dask.add("w0")
        one = waiting("1 worker")
        dask.add(*(f"w{n}" for n in range(1, 8)))
        print(f"8 workers are {one / waiting('8 workers'):.1f} times as fast")
        print(f"each further task costs {(-chain(1) + chain(101)) * 10:.0f} ms")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    {"cache": cache, "shards": split, "cluster": cluster}[sys.argv[2]](Path(sys.argv[1]).resolve())
