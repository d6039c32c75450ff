"""Compares the coverage gate with diff-cover, for its answers and for its time.

    patch_coverage.py agree DIFF_COVER REPOSITORY REPORT BASE
    patch_coverage.py time DIFF_COVER lcov|cobertura [LINES]

`agree` judges a work tree whose tests have written REPORT, and leaves doit's files in it. `time`
makes its own repository and report. Both run `doit coverage` as a user does after `doit test`.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOOLS = Path(sys.executable).parent
ROUNDS = 5


def wire(root: Path, report: str) -> None:
    """The `test` task only hands on a report that exists."""
    test = {"run": f"cp {report} handed.report", "reports": {"coverage": "handed.report"}}
    gate = {"uses": "coverage", "from": "test", "floor": 0, "patch": 0, "rust_tests": True}
    (root / "manifests").mkdir(exist_ok=True)
    manifest = {"version": 1, "tasks": {"test": test, "coverage": gate}}
    (root / "manifests/pipeline.yaml").write_text(json.dumps(manifest))
    run([TOOLS / "gatewright", "init"], root)


def both(diff_cover: str, root: Path, report: str, base: str, scratch: Path) -> list[float]:
    """Each tool's seconds. The cache is new, so that the gate runs and stores its result."""
    os.environ["GATEWRIGHT_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)
    run([TOOLS / "doit", "test"], root)
    theirs = [diff_cover, report, f"--compare-branch={base}", f"--format=json:{scratch}/theirs"]
    return [run([TOOLS / "doit", "coverage", "--base", base], root), run(theirs, root)]


def run(command: list[str | Path], root: Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=root, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def compare(root: Path, scratch: Path) -> bool:
    task = json.loads((root / ".gatewright/run.json").read_text())["tasks"]["coverage"]
    assert task["status"] != "reused"
    ours = task["facts"]["coverage"]["patch"]
    theirs = json.loads((scratch / "theirs").read_text())
    missed = {path: sorted(each["violation_lines"]) for path, each in theirs["src_stats"].items()}
    wanted = theirs["total_num_lines"], {path: lines for path, lines in missed.items() if lines}
    same = (ours["total"], ours["uncovered"]) == wanted
    print(
        "agree" if same else f"DIFFER from {wanted}",
        f"{ours['covered']}/{ours['total']}",
        *ours["unknown"],
    )
    return same


def generate(root: Path, form: str, lines: int) -> None:
    """Files of 400 lines, a tenth of them branching; one file in fifty has 20 changed lines."""
    chance, pieces = random.Random(1), []
    paths = [
        f"src/p{n // 50}/m{n}.py" for n in range(lines // (400 if form == "cobertura" else 522))
    ]
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("".join(f"value_{n} = compute({n})\n" for n in range(400)))
        hits = {n: chance.choice([0, 1, 1, 7, 250]) for n in range(1, 401)}
        if form == "cobertura":
            branch = ' branch="true" condition-coverage="100% (2/2)"'
            pieces += [f'<class name="m" filename="{path}"><methods/><lines>']
            pieces += [
                f'<line number="{n}" hits="{h}"{branch * (n % 10 == 0)}/>' for n, h in hits.items()
            ]
            pieces += ["</lines></class>"]
        else:
            pieces += [f"SF:{path}", *(f"FN:{n},f{n}" for n in range(20, 401, 20))]
            pieces += [f"FNDA:{hits[n]},f{n}" for n in range(20, 401, 20)]
            pieces += [f"DA:{n},{h}" for n, h in hits.items()]
            pieces += [f"BRDA:{n},0,{arm},{hits[n]}" for n in range(10, 401, 10) for arm in (0, 1)]
            pieces += ["end_of_record"]
    if form == "cobertura":
        pieces = [
            "<coverage><packages><package><classes>",
            *pieces,
            "</classes></package></packages></coverage>",
        ]
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", "-c", "gc.auto=0"]
    for step in ("init -q", "add -A", "commit -qm base"):
        subprocess.run([*git, *step.split()], cwd=root, check=True)
    for path in paths[::50]:
        (root / path).write_text((root / path).read_text().replace("0)", "0, 1)", 20))
    subprocess.run([*git, "commit", "-qam", "change"], cwd=root, check=True)
    (root / f"report.{'xml' if form == 'cobertura' else 'info'}").write_text(
        "\n".join(pieces) + "\n"
    )


def main(mode: str, diff_cover: str, *args: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        if mode == "agree":
            root = Path(args[0]).resolve()
            wire(root, args[1])
            both(diff_cover, root, args[1], args[2], scratch)
            return compare(root, scratch)
        root = scratch / "repository"
        generate(root, args[0], int(args[1]) if args[1:] else 1_000_000)
        [report] = root.glob("report.*")
        wire(root, report.name)
        rounds = [both(diff_cover, root, report.name, "HEAD~", scratch) for _ in range(ROUNDS)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"gatewright {ours:.2f} s, diff-cover {theirs:.2f} s, ratio {ours / theirs:.2f}")
        return compare(root, scratch)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
