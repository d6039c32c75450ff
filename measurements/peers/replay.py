#!/usr/bin/env python3
"""Replay a real repository's history, and hold each runner's verdicts against running afresh.

    replay.py WORK_DIR PEERS_DIR REPOSITORY --task NAME=COMMAND ... [--setup COMMAND] [--commits N]

Each runner gets a clone of its own and keeps its tools' caches (target/, .mypy_cache) from one
commit to the next, as a developer would; so does "afresh", which runs every command every time.
All run one task at a time, and they take turns at each commit. --setup runs once in each clone and
must leave nothing that needs the network: run this as peer_bench.py describes.

A peer stops at the first failure, so it is called again, untimed, for each task of a commit that
fails. That can only flatter it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from adapters import VitePlus
from repository import git, print_table, write
from sandbox import QUIET_ENV


class Afresh:
    name = "afresh"

    def __init__(self, box, peers, tasks):
        self.repo, self.peers, self.tasks = box / self.name / "repo", peers, tasks
        self.env = os.environ | QUIET_ENV
        self.repo.parent.mkdir()

    def call(self, command):
        with open(self.repo.parent / "log", "ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.run(command, shell=True, cwd=self.repo, env=self.env, **streams)

    def configure(self):
        """Write the runner's files, which each checkout of a commit leaves in place."""

    def run(self):
        self.codes = {name: self.call(command).returncode for name, command in self.tasks.items()}

    def verdicts(self):
        return {name: not code for name, code in self.codes.items()}


class Gatewright(Afresh):
    name = "gatewright"

    def configure(self):
        self.env["GATEWRIGHT_CACHE_DIR"] = str(self.repo.parent / "cache")
        write(self.repo / "manifests/pipeline.yaml", {"version": 1, "tasks": self.tasks})
        self.call(f"{self.peers}/gatewright/bin/gatewright init").check_returncode()

    def run(self):
        self.call(f"{self.peers}/gatewright/bin/doit ci -n 1")

    def verdicts(self):
        tasks = json.loads((self.repo / ".gatewright/run.json").read_text())["tasks"]
        print({name: tasks[name].get("reason", "reused") for name in self.tasks}, file=sys.stderr)
        return {name: tasks[name]["status"] in ("passed", "reused") for name in self.tasks}


class Vp(Afresh):
    name = "vp"

    def configure(self):
        tool = VitePlus(self.peers)
        tool.install(self.repo)
        self.env["XDG_DATA_HOME"] = str(self.repo.parent / "home/.local/share")
        tool.workspace(self.repo, [], root={"type": "module"})
        tasks = {name: {"command": command} for name, command in self.tasks.items()}
        tasks["all"] = {"command": "true", "dependsOn": list(self.tasks)}
        write(
            self.repo / "vite.config.ts", f"export default {json.dumps({'run': {'tasks': tasks}})};"
        )

    def run(self):
        self.code = self.call("node_modules/.bin/vp run --concurrency-limit 1 all").returncode

    def verdicts(self):
        alone = "node_modules/.bin/vp run {}".format
        return {n: not (self.code and self.call(alone(n)).returncode) for n in self.tasks}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("work", "peers", "repository"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--task", action="append", required=True, metavar="NAME=COMMAND")
    parser.add_argument("--setup", default="true")
    parser.add_argument("--commits", type=int, default=30)
    args = parser.parse_args()

    args.work.mkdir(parents=True, exist_ok=True)
    box = Path(tempfile.mkdtemp(prefix="replay", dir=args.work))
    tasks = dict(task.split("=", 1) for task in args.task)
    listing = ["git", "rev-list", "--first-parent", "--reverse", f"-{args.commits}", "HEAD"]
    commits = subprocess.check_output(listing, cwd=args.repository, text=True).split()
    runners = [kind(box, args.peers, tasks) for kind in (Afresh, Gatewright, Vp)]
    for runner in runners:
        git(runner.repo.parent, "clone", str(args.repository), "repo")
        git(runner.repo, "checkout", commits[0])
        write(runner.repo / ".git/info/exclude", "node_modules\ndodo.py\n")
        runner.call(args.setup).check_returncode()
        runner.configure()

    seconds, differing, failures = Counter(), Counter(), 0
    for number, commit in enumerate(commits):
        for runner in runners[::-1] if number % 2 else runners:
            git(runner.repo, "checkout", "-f", commit)
            began = time.perf_counter()
            runner.run()
            seconds[runner.name] += time.perf_counter() - began
        truth, *others = (runner.verdicts() for runner in runners)
        failures += list(truth.values()).count(False)
        for runner, verdicts in zip(runners[1:], others, strict=True):
            differing[runner.name] += sum(verdicts[name] != truth[name] for name in tasks)

    print(f"{len(commits)} commits, {len(tasks)} tasks, {failures} true failures. Logs: {box}\n")
    rows = [
        [n, f"{s:.1f}", f"{s / seconds['afresh']:.2f}", str(differing[n])]
        for n, s in seconds.items()
    ]
    print_table(["runner", "seconds", "against afresh", "differing verdicts"], rows)
    return int(bool(differing["gatewright"]))


if __name__ == "__main__":
    sys.exit(main())
