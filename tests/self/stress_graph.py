"""For the `stress` gate: a random graph under random edits must always match a fresh run."""

import os
import random
import shutil
import time
from pathlib import Path

from gatewright.workspace.observe import seccomp
from harness import Project

FILES = ["src/a", "src/b", "src/deep/c", "lib/d", "lib/e f", "top"]
WORDS = ["one", "two", "six", "ten", "bad"]  # of one length, so that a size tells nothing
SOURCES = "{src/**,lib/**,top,link,.gitignore}"  # one glob, which always matches something
STEPS = 6


def probe(rng):
    """A command whose output depends on the tree or the environment in one way."""
    file, folder = f"'{rng.choice(FILES)}'", rng.choice(["src", "lib", "src/deep"])
    return rng.choice(
        [
            f"cat {file}",
            f"test -e {file} && echo present",
            f"test -x {file} && echo executable",
            f"wc -c < {file}",
            f"ls {folder}",
            f"cat {folder}/*",
            f"(cd {folder} && cat ../top)",
            "find src -type f | sort",
            "cat link",
            "readlink link",
            "echo $FLAVOUR",
        ]
    )


def task(rng, name, earlier, forgetful):
    """A forgetful graph lacks some `needs`. Only observation can make up for that, and not where a
    blocked task has left old outputs."""
    needs = rng.sample(earlier, rng.randint(0, min(2, len(earlier))))
    reads = [probe(rng) for _ in range(rng.randint(1, 3))] + [f"cat out/{n}/*" for n in needs]
    steps = [
        f"mkdir -p out/{name}",
        f"{{ {'; '.join(reads)}; true; }} > out/{name}/all 2> /dev/null",
        # A second output, whose name depends on what was read.
        f"echo made > out/{name}/$(cksum < out/{name}/all | cut -c1)",
        *([f"! grep -q bad out/{name}/all"] if rng.random() < 0.3 and not forgetful else []),
    ]
    declared = {"inputs": SOURCES} if rng.random() < 0.4 else {}
    return declared | {
        "run": steps,
        "needs": [name for name in needs if not forgetful or rng.random() < 0.5],
        "outputs": f"out/{name}/**",
        "pass_env": "FLAVOUR",
        "observe": forgetful or rng.random() < 0.7,
    }


class History:
    """Each public method is one kind of edit."""

    def __init__(self, rng, box):
        self.rng, self.project, self.tasks = rng, Project(box), {}
        self.forgetful = seccomp.available() and rng.random() < 0.3
        for number in range(rng.randint(2, 7)):
            self.tasks[f"t{number}"] = task(rng, f"t{number}", list(self.tasks), self.forgetful)
        self.project.manifest(self.tasks)
        self.project.write({".gitignore": "out/\n"} | dict.fromkeys(FILES[::2], "one"))
        self.project.commit()

    def _any(self, folder):
        """One file, or none. It draws one number however many there are, so that seeds repeat."""
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        return files[int(self.rng.random() * len(files)) :][:1]

    def _source(self):
        return self.project.root / self.rng.choice(FILES)

    def write(self):
        self.project.write(self._source(), self.rng.choice(WORDS))

    def write_keeping_the_time(self):
        time.sleep(2.1 * (self.rng.random() < 0.3))  # old enough for the stat cache to trust
        self.project.doit("ci")
        if (file := self._source()).exists():
            before = file.stat()
            file.write_text(self.rng.choice(WORDS))
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def remove(self):
        self._source().unlink(missing_ok=True)

    def rename(self):
        if (file := self._source()).exists():
            os.renames(file, self._source())

    def chmod(self):
        if (file := self._source()).exists():
            file.chmod(file.stat().st_mode ^ 0o111)

    def make_folder(self):
        (self.project.root / self.rng.choice(["src", "lib"]) / "empty").mkdir(0o755, True, True)

    def link(self):
        (self.project.root / "link").unlink(missing_ok=True)
        (self.project.root / "link").symlink_to(self.rng.choice(FILES))

    def set_variable(self):
        self.project.env["FLAVOUR"] = self.rng.choice(WORDS)

    def change_task(self):
        name = self.rng.choice(list(self.tasks))
        earlier = [other for other in self.tasks if other < name]
        self.tasks[name] = task(self.rng, name, earlier, self.forgetful)
        self.project.manifest(self.tasks)

    def spoil_output(self):
        for file in self._any(self.project.root / "out"):
            self.rng.choice([file, file.with_name("stray")]).write_text("junk")

    def remove_output(self):
        for file in self._any(self.project.root / "out"):
            file.unlink()

    def spoil_cache(self):
        for file in self._any(self.project.box / "cache"):
            file.write_bytes(file.read_bytes()[:-1] + b"?")

    def forget_state(self):
        shutil.rmtree(self.project.root / ".gatewright")

    def commit(self):
        self.project.commit()

    def revert(self):
        self.project.git("checkout", "HEAD", "--", ".", ":!manifests")

    def move_to_a_clone(self):
        self.project.commit()
        self.project = self.project.clone(f"clone{self.rng.getrandbits(32)}/repo")


def outcome(project, *flags):
    """The exit status, each task's verdict, and the outputs of those that passed."""
    result = project.doit("ci", *flags)
    assert result.code in (0, 1), result.out
    passed = result.having("passed", "reused")
    files = [file for name in passed for file in (project.root / "out" / name).iterdir()]
    outputs = {str(file.relative_to(project.root)): file.read_text() for file in files}
    return (result.code, passed, result.having("failed"), outputs), result


def fresh(project, box):
    leave = shutil.ignore_patterns("out", ".gatewright")
    shutil.copytree(project.root, box / "repo", symlinks=True, ignore=leave)
    twin = Project(box)
    twin.env |= {name: value for name, value in project.env.items() if name == "FLAVOUR"}
    return outcome(twin, "-n", "1")[0]


def main(seed, scratch):
    rng = random.Random(seed)
    history = History(rng, scratch / "kept")
    edits = [name for name in vars(History) if not name.startswith("_")] + ["write"] * 4
    outcome(history.project)
    for step in range(STEPS):
        for edit in rng.sample(edits, 2):
            print(f"seed {seed}, step {step}: {edit}", flush=True)
            (history.project.root / ".gatewright").mkdir(exist_ok=True)
            getattr(history, edit)()
        got, result = outcome(history.project, "-n", str(rng.randint(1, 3)))
        wanted = fresh(history.project, scratch / f"fresh{step}")
        assert got == wanted, f"unlike a fresh run\n{result.out}\n   got {got}\nwanted {wanted}"
    # A pipeline that reused nothing would match a fresh run too.
    history.project.doit("ci", "-n", "1")
    again = history.project.doit("ci")
    assert not again.having("passed"), f"it ran again with nothing changed\n{again.out}"


if __name__ == "__main__":
    main(int(os.environ["SEED"]), Path(os.environ["SCRATCH"]))
