"""The four trials as a user runs them."""

import shlex

MANIFEST = """
mutation: {uses: mutation, files: limits.py, test: python -S suite.py, inputs: "!docs"}
crash: {uses: crash, save: echo a > $SCRATCH/db, verify: grep -qx a $SCRATCH/db, kills: 2}
hostile: {uses: hostile, cases: case.json, command: test -s $CASE || exit 9, sample: 5}
stress: {uses: stress, command: test $SEED -lt 0, rounds: 2, ledger: seeds.yaml}
"""


def test_each_failure_replays_with_the_command_that_it_prints(project):
    project.manifest(MANIFEST)
    project.write({"limits.py": "assert 'it\\'s' != \"$X\"", "suite.py": "import limits"})
    project.write("case.json", "[1]")
    result = project.doit("ci")
    assert result.having("failed") == ["crash", "hostile", "mutation", "stress"]
    for name in result.having("failed"):
        [finding] = result.task(name)["findings"]
        replay = shlex.split(finding["detail"].rpartition("replay: doit ")[2])
        [again] = project.doit(*replay).task(name)["findings"]
        assert again["code"] == finding["code"] != f"{name}/control"
    assert project.gatewright("accept", "stress").code == 0
    assert project.gatewright("inventory", "stress").out.split() == replay[-1:]


def test_a_mutation_pass_is_reused_until_a_file_in_the_copy_changes(project):
    project.manifest(MANIFEST)
    suite = "import limits\ntry: limits.check(0)\nexcept AssertionError: pass\nelse: 1 / 0"
    project.write({"limits.py": "def check(n): assert n", "suite.py": suite, "docs/a": ""})
    project.write("case.json", "[1]")
    assert project.doit("mutation").having("passed") == ["mutation"]
    project.write("docs/a", "edited")
    assert project.doit("mutation").having("reused") == ["mutation"]
    project.write("suite.py", "import limits")
    assert project.doit("mutation").having("failed") == ["mutation"]
