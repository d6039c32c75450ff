import pytest

from gatewright.kinds.measure.caches import Caches
from harness import codes
from measure.lanes import declare, samples

BUILD = "mkdir -p target results; echo 1 > target/a.o; echo 1 > target/b.o; echo ok > results/a"
BOTH = {"compilation": "target", "test_results": "results"}


def states(project):
    caches = [sample["cache"] for sample in samples(project)]
    return [(cache["compilation"]["state"], cache["test_results"]["state"]) for cache in caches]


@pytest.mark.parametrize(
    ("files", "declared", "state"),
    [
        ({}, "target", "empty"),
        ({"target/CACHEDIR.TAG": "x", "target/.rustc_info.json": "x" * 9000}, "target", "empty"),
        ({"target/debug/.cargo-lock": "", "target/release/.cargo-lock": ""}, "target", "empty"),
        ({"target/restored-from-key": "linux-abc"}, "target", "empty"),
        ({"target/app": "x" * 9000}, "target", "populated"),
        ({"target/a.o": "x", "target/deep/b.o": "x"}, "target", "populated"),
        ({"app.tsbuildinfo": "x"}, "*.tsbuildinfo", "populated"),
        ({"a/__pycache__/a.pyc": "x", "__pycache__/b.pyc": "x"}, "**/__pycache__", "populated"),
    ],
)
def test_the_state_comes_from_the_contents(project, files, declared, state):
    project.write(files)
    seen = Caches({"compilation": declared}, project.root, ".", {}).observe()
    assert seen["test_results"] == {"state": "unknown"}
    found = [seen["compilation"][key] for key in ("state", "files", "bytes")]
    assert found == [state, len(files), sum(map(len, files.values()))]


def test_the_digest_follows_the_listing_and_not_the_folder_s_place(project):
    def digest(root):
        return Caches(BOTH, project.root / root, ".", {}).observe()["compilation"]["sha256"]

    project.write({"one/target/a": "x", "two/target/a": "x", "three/target/b": "x"})
    assert digest("one") == digest("two") != digest("three")


def test_cold_empties_both_caches_and_warm_never_replays_test_results(project):
    read_only = "; chmod 500 target"
    steps = {"a": "chmod -f 700 target; " + BUILD + read_only}
    declare(project, steps, caches=BOTH, state=["cold", "warm"], samples=2)
    project.commit()
    assert codes(project.gate("measure")) == []
    assert states(project) == [("empty", "empty")] * 2 + [("populated", "empty")] * 2


def test_without_a_state_caches_are_left_alone_and_no_variant_warms_another(project):
    declare(project, {"a": BUILD, "b": BUILD}, caches=BOTH, samples=2)
    project.commit()
    verdict = project.gate("measure")
    assert states(project) == [("empty", "empty")] * 2 + [("populated", "populated")] * 2
    assert any("replaying" in note for note in verdict.notes)


@pytest.mark.parametrize("declared", ["~/store", "$STORE", "link", "link/deep", "link/*"])
def test_going_cold_never_deletes_what_the_measurement_does_not_own(project, declared):
    kept = project.write({"../home/store/deep/a.o": "x", "../home/store/deep/b.o": "x"})
    store = project.box / "home/store"
    (project.root / "link").symlink_to(store)
    declare(project, {"a": "true"}, caches={"compilation": declared}, state="cold")
    project.commit()
    assert codes(project.gate("measure", STORE=str(store))) == ["measure/cache-state"]
    said = samples(project)[0]["cache"]["contradiction"]
    assert said == "asked for cold, but the compilation cache was populated"
    assert all(path.exists() for path in kept)


@pytest.mark.parametrize(
    ("step", "settings", "said"),
    [
        (BUILD, {"state": "warm"}, "asked for warm, but the compilation cache was empty"),
        (BUILD, {"state": "cold", "prepare": BUILD}, "and the test results cache was populated"),
        ("true", {"state": "cold"}, "they keep their output somewhere else"),
    ],
)
def test_a_sample_that_contradicts_its_state_is_labelled(project, step, settings, said):
    declare(project, {"a": step}, caches=BOTH, **settings)
    project.commit()
    assert codes(project.gate("measure")) == ["measure/cache-state"]
    assert said in samples(project)[0]["cache"]["contradiction"]
