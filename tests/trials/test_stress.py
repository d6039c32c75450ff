import shlex

import pytest

from harness import codes

ODD_FAILS = 'test $((SEED % 2)) = 0 || { echo "error: lost update $SEED"; exit 1; }; echo $SEED'
PASSES = "echo $SEED"


def stress(project, command, *args, **settings):
    task = {"uses": "stress", "command": command, "rounds": 8, "ledger": "seeds.yaml"}
    project.manifest({"s": {key: value for key, value in (task | settings).items() if value}})
    return project.gate("s", *args)


def test_kept_seeds_run_first_and_the_printed_seed_repeats_the_rest(project):
    project.write("seeds.yaml", "\ufeffversion: 1\r\nseeds:\r\n  7: {}\r\n  3: {}\r\n".encode())
    log = project.box / "log"

    def run(*args):
        log.write_text("")
        verdict = stress(project, f"echo ${{SEED:?}} >> {log}", *args)
        assert (codes(verdict), verdict.passed) == ([], 10)
        return verdict, log.read_text().split()

    verdict, seeds = run()
    assert seeds[0] in project.inventory("s") == ["7", "3"]
    assert sorted(run(*shlex.split(verdict.notes[0].partition(" -- ")[2]))[1]) == sorted(seeds)
    assert set(run()[1]) & set(seeds) == {"7", "3"}


def test_failures_are_grouped_replayed_and_kept_as_regressions(project):
    project.write("seeds.yaml", "# ours\nversion: 1\n")
    [finding] = stress(project, ODD_FAILS, "--seed", "1").findings
    assert finding.message.startswith("exit status 1: error: lost update N (")
    seed = finding.detail.rpartition("--case ")[2]
    assert codes(project.accept("s")) == []
    assert project.read("seeds.yaml").startswith("# ours\n")
    assert f"{seed}: {{showed: 'exit status 1: error: lost update {seed}'}}" in project.read(
        "seeds.yaml"
    )
    assert project.gate("s", "--case", seed).findings[0].hint == "this kept seed fails: mend it"
    kept = project.inventory("s")
    assert codes(stress(project, PASSES)) == []
    project.accept("s")
    assert project.inventory("s") == kept


def test_accept_can_find_the_failures_of_a_run_made_elsewhere(project):
    stress(project, ODD_FAILS, "--case", "2")
    assert codes(project.accept("s", "--case", "2", "--case", "5")) == ["stress/passes"]
    assert project.inventory("s") == ["5"]
    project.accept("s", "--seed", "1")
    assert len(project.inventory("s")) > 1


def test_a_reason_excuses_a_seed_until_it_passes(project):
    stress(project, ODD_FAILS, "--case", "5")
    project.accept("s", "--reason", "a known race")
    assert codes(project.gate("s", "--case", "5")) == []
    assert codes(stress(project, PASSES)) == ["stress/stale"]
    project.accept("s")
    assert (codes(project.gate("s")), project.inventory("s")) == ([], ["5"])


def test_a_reason_excuses_no_other_failure(project):
    project.write("seeds.yaml", "version: 1\nseeds:\n  5: {showed: a hang, reason: a deadlock}")
    [finding] = stress(project, ODD_FAILS, "--case", "5").findings
    assert finding.code == "stress/changed"
    assert "was: a hang" in finding.detail
    project.accept("s")
    assert codes(project.gate("s", "--case", "5")) == ["stress/changed"]
    project.accept("s", "--case", "5", "--reason", "a race")
    assert codes(project.gate("s", "--case", "5")) == []
    assert "deadlock" not in project.read("seeds.yaml")


def test_a_failure_that_the_seed_does_not_decide_is_called_so(project):
    once = f'test -n "$SEED" && ! mkdir {project.box}/once'
    assert "passed when run again" in stress(project, once, rounds=1).findings[0].detail


def test_a_hang_fails(project):
    verdict = stress(project, "sleep ${SEED:?}", "--case", "100", case_timeout="100ms")
    assert [finding.message for finding in verdict.findings] == ["a hang"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("true $SEED", ["stress/control"]),
        ("echo $$", ["stress/control"]),
        ("echo $SEED | cksum", []),
        ('test "${SEED:-0}" -ge 0', []),
    ],
)
def test_the_control_wants_a_sign_that_the_seed_is_used(project, command, expected):
    assert codes(stress(project, command, rounds=2)) == expected


def test_bad_seeds_are_refused(project):
    assert codes(stress(project, PASSES, "--case", "x", ledger=None)) == ["stress/usage"]
    project.write("seeds.yaml", "version: 1\nseeds: {x: {}}")
    assert codes(stress(project, PASSES)) == ["schema/bad-name"]
