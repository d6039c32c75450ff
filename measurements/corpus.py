"""Times the corpus gate, as the whole `doit` command.

python measurements/corpus.py TCK_FOLDER    two real parsers, against the slower one's bare loop
python measurements/corpus.py               100,000 trivial cases, in each layout
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from gatewright.readers.gherkin import scenarios

REPOSITORY = Path(__file__).resolve().parent.parent
CASES = 100_000
ROUNDS = 5

BARE_LOOP = """
import json, sys, time
from graphforge import GraphForge, GraphForgeError
queries, engine = json.load(sys.stdin), GraphForge()
began = time.perf_counter()
for query in queries:
    try:
        engine.explain(query)
    except GraphForgeError:
        pass
print(time.perf_counter() - began)
"""


def doit(root, task, *args, look=None):
    """Seconds, the peak resident megabytes of all its processes together, and the gate's counts.

    Memory is sampled every `look` seconds.
    """
    (root / "manifests").mkdir(exist_ok=True)
    (root / "manifests/pipeline.yaml").write_text(json.dumps({"version": 1, "tasks": {"t": task}}))
    shutil.copy(REPOSITORY / "doit.cfg", root)
    (root / "dodo.py").touch()
    subprocess.run(["git", "init", "-q", root], check=True)
    env = os.environ | {"GATEWRIGHT_CACHE_DIR": str(root.parent / "cache")}
    command = [Path(sys.executable).with_name("doit"), "--force", "t", *args]
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=root, env=env, stdout=subprocess.DEVNULL)
    while True:
        try:
            process.wait(look)
            break
        except psutil.TimeoutExpired:
            peak = max(peak, resident(process))
    seconds = time.perf_counter() - began
    record = json.loads((root / ".gatewright/run.json").read_text())
    return seconds, peak / 1e6, record["tasks"]["t"]["facts"]["corpus"]


def resident(process):
    try:
        return sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
    except psutil.NoSuchProcess:
        return 0


def parsers(root, tck):
    queries = {
        next(step.doc_string for step in scenario.steps if step.kind == "Action")
        for file in tck.rglob("*.feature")
        for scenario in scenarios(file.read_text(), file.name)
    }
    shutil.copytree(REPOSITORY / "tests/parser_corpus/adapters", root)
    sides = {
        "graphforge": {
            "call": "graphforge_tree.py:parse",
            "rejects": ["ParseError"],
            "accepts": ["PlanError"],
        },
        "cypherast": {
            "call": "cypherast_tree.py:parse",
            "rejects": ["ParseError", "TokenizeError"],
        },
    }
    task = {"uses": "corpus", "cases": "none", "sides": sides}
    given, rounds = json.dumps(sorted(queries)).encode(), []
    args = "--", "--cases", "gherkin", tck, "--no-shrink"
    for _ in range(ROUNDS):
        bare = float(subprocess.check_output([sys.executable, "-c", BARE_LOOP], input=given))
        for folder in (root.parent / "cache", root / ".gatewright"):
            shutil.rmtree(folder, ignore_errors=True)
        first, (again, _, counts) = doit(root, task, *args)[0], doit(root, task, *args)
        rounds.append((bare, first, again))
    bare, *gate = map(statistics.median, zip(*rounds, strict=True))
    print(f"bare loop {bare:.2f} s; {counts}")
    for name, seconds in zip(("empty", "warm"), gate, strict=True):
        print(f"gate, {name} cache: {seconds:.2f} s, ratio {seconds / bare:.2f}")


def trivial(box):
    entries = [{"id": f"case-{n}", "input": f"RETURN {n} AS n"} for n in range(CASES)]
    layouts = {
        "jsonl": {"all.jsonl": "\n".join(map(json.dumps, entries))},
        "json": {"all.json": json.dumps(entries, indent=1)},
        "yaml": {"all.yaml": "".join(f"- id: {e['id']}\n  input: {e['input']}\n" for e in entries)},
        "files": {f"{n % 100}/{e['id']}": e["input"] for n, e in enumerate(entries)},
    }
    sides = {"a": {"call": "builtins:str"}, "b": {"call": "builtins:str"}}
    for layout, files in layouts.items():
        root = box / layout
        for name, text in files.items():
            (root / "cases" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "cases" / name).write_text(text)
        cases = "cases" if layout == "files" else {"lists": "cases"}
        task = {"uses": "corpus", "cases": cases, "sides": sides}
        seconds, peak, counts = doit(root, task, look=0.1)
        rate = counts["compared"] / seconds
        print(f"{layout}: {counts['compared']:,} cases, {rate:,.0f} a second, {peak:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if len(sys.argv) > 1:
            parsers(Path(folder, "repo"), Path(sys.argv[1]).resolve())
        else:
            trivial(Path(folder))
