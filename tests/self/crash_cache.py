"""For the `crash` gate: `doit` is killed while it runs a task, stores it and restores another."""

import os
import shutil
import sys

from harness import Project

MANIFEST = """
first: {run: mkdir -p out && cp input out/first, outputs: out/first}
second: {run: cat out/first out/first > out/second, needs: first, outputs: out/second}
steady: {run: mkdir -p out/steady && cp top out/steady/top, outputs: out/steady/**}
"""


def run(project, word):
    project.write("input", word)
    result = project.doit("ci")
    assert result.code == 0, result.out
    made = [project.read(f"out/{name}") for name in ("first", "second", "steady/top")]
    assert made == [word, word * 2, "top"], result.out
    return result


def prepare(project):
    project.manifest(MANIFEST)
    project.write({".gitignore": "out/", "top": "top"})
    run(project, "old")
    project.write("input", "new")
    shutil.rmtree(project.root / "out/steady")


def save(project):
    os.chdir(project.root)
    os.execvpe("doit", ["doit", "ci"], project.env)


def verify(project):
    """The next run is right in either state of the tree, and no earlier result was lost."""
    for word in ("new", "old") if int(os.environ["SEED"]) % 2 else ("old", "new"):
        result = run(project, word)
        assert word == "new" or not result.ran, result.out


if __name__ == "__main__":
    steps = {"prepare": prepare, "save": save, "verify": verify}
    steps[sys.argv[1]](Project(os.environ["SCRATCH"]))
