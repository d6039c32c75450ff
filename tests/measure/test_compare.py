import json
import shutil

import jsonschema
import pytest

from gatewright.kinds.measure import budget, log
from gatewright.kinds.measure.comparison import compare
from gatewright.kinds.measure.selection import Choice
from gatewright.model.checks import Verdict
from gatewright.model.contracts import contract
from harness import codes, require
from measure.lanes import HARNESS, LOG, declare, rounds, sample


def compared(samples, **choice):
    comparison = compare("measure", dict(enumerate(samples, 1)), Choice(**choice))
    jsonschema.Draft202012Validator(contract("records/comparison")).validate(comparison)
    return comparison


def contrast(samples, **choice):
    (group,) = compared(samples, **choice)["groups"]
    return group["contrasts"][0]


def imported(variant, seconds, run, attempt=1, **parts):
    source = {"repository": "o/r", "run": run, "attempt": attempt, "job": variant, "event": "push"}
    return sample(variant, seconds, github=source, **parts)


def test_it_gives_medians_pairs_by_commit_and_the_ratio():
    (group,) = compared(rounds(5, 2, 1) + rounds(1, 20, 30, commit=2))["groups"]
    a, found = group["variants"][0], group["contrasts"][0]
    assert [a[key] for key in ("n", "median", "min", "max")] == pytest.approx([6, 2.025, 2, 20])
    assert [(c["sha"][0], c["won"], c["pairs"]) for c in found["commits"]] == [
        ("1", 5, 5),
        ("2", 0, 1),
    ]
    assert found["interval"] == pytest.approx([0.5, 1.5])
    assert (found["won"], found["lost"], found["verdict"]) == (5, 1, "no difference shown")


def test_the_boundary_and_the_baseline_can_be_chosen():
    assert contrast(rounds(6))["verdict"] == "slower"
    assert contrast(rounds(6), baseline="b")["verdict"] == "faster"
    assert contrast(rounds(1), boundary="job")["ratio"] == pytest.approx(12 / 11)
    assert compared(rounds(6), boundary="prepare")["groups"] == []


CACHED = {"compilation": {"state": "empty"}, "test_results": {"state": "populated"}}


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"status": "failed", "reason": "why"}, "failed: why"),
        ({"status": "cancelled"}, "cancelled"),
        ({"status": "timed-out"}, "timed out"),
        ({"status": "collector-failed"}, "collector failed"),
        ({"warmup": True}, "a warm-up"),
        ({"boundaries": {"job": {"seconds": 1}}}, "its interval was not measured"),
        ({"seconds": 0}, "too short for its clock"),
        ({"boundaries": {"interval": {"seconds": 1}, "steps": [{"name": "x"}]}}, "other steps"),
        ({"harness": {"sha256": "f" * 64}}, "another harness: ffffffffffff"),
        ({"harness": {}}, "its harness is unknown"),
        ({"runner": {"class": "large"}}, "another runner class: large"),
        ({"cache": CACHED | {"contradiction": "not cold"}}, "not cold"),
        ({"cache": CACHED}, "no sample of a to pair it with (cold, test results cached)"),
        ({"compilation": "populated"}, "no sample of a to pair it with (warm"),
        ({"commit": 2}, "no sample of a to pair it with"),
        ({"round": 8}, "no sample of a to pair it with"),
    ],
)
def test_each_exclusion_is_listed_with_its_reason(parts, reason):
    odd = sample("b", **{"round": 9} | parts)
    comparison = compared([odd, sample("a", round=9), *rounds(6)])
    own, partner = comparison["excluded"]
    assert own["line"] == 1 and reason in own["reason"]
    assert partner["reason"].startswith("no sample of another variant")
    assert comparison["groups"] == compared(rounds(6))["groups"]


def test_lines_that_a_merge_repeated_count_once():
    assert contrast(rounds(3) * 2)["pairs"] == 3


def test_cache_states_are_never_pooled():
    groups = compared(rounds(6, 9, 8) + rounds(6, 1, 2, compilation="populated"))["groups"]
    found = [(group["cache"], group["contrasts"][0]["verdict"]) for group in groups]
    assert found == [("cold, no test results", "faster"), ("warm, no test results", "slower")]


def test_more_variants_need_more_evidence_each():
    third = [sample("c", 3, round=n) for n in range(1, 7)]
    found = contrast(rounds(6) + third)
    assert (found["verdict"], found["confidence"]) == ("too few samples", 0.975)


def test_imported_samples_pair_by_run_and_then_by_commit():
    taken = [imported("a", 1, 1), imported("a", 10, 2), imported("b", 20, 2), imported("b", 2, 3)]
    found = contrast(taken)
    assert (found["pairs"], found["ratio"]) == (2, pytest.approx(2))
    assert contrast(taken[:3])["ratio"] == pytest.approx(2)


def test_two_workflows_are_compared_only_when_both_harnesses_are_named():
    taken = [imported("a", 1, 1), imported("b", 2, 2, harness={"sha256": "f" * 64})]
    assert compared(taken)["groups"] == []
    both = compared(taken, harnesses=[HARNESS[:8], "ffff"])
    assert both["groups"] and both["cautions"] == ["2 harnesses were taken as one, as asked."]


def test_changing_tools_are_pointed_out():
    taken = rounds(1, tools={"cc": "1"}) + rounds(1, commit=2, tools={"cc": "2"})
    assert compared(taken)["cautions"] == ["The version of cc varies: 1; 2."]


@pytest.mark.parametrize(
    ("taken", "limits", "expected"),
    [
        (rounds(6, 1, 1.05), {}, []),
        (rounds(6, 1, 1.2), {}, ["measure/over-budget"]),
        (rounds(5, 1, 1) + rounds(1, 1, 2, commit=2), {}, ["measure/unproven"]),
        (rounds(6, 1, 1), {"min_pairs": 7}, ["measure/too-few-pairs"]),
        (rounds(5, 1, 1), {"min_pairs": 1}, ["measure/too-few-pairs"]),
        (rounds(6, status="failed"), {}, ["measure/too-few-pairs"]),
    ],
)
def test_a_budget_passes_only_what_is_shown_to_be_within_it(project, taken, limits, expected):
    declare(project)
    limits = {"max_ratio": 1.1, "min_pairs": 6} | limits
    verdict = Verdict.of(budget.judge(limits, compared(taken), project.context("measure")))
    assert (codes(verdict), verdict.passed) == (expected, 0 if expected else 1)


def test_a_budget_rests_on_its_own_campaign_alone(project):
    declare(project, samples=6, budget={"max_ratio": 1e6})
    project.commit()
    assert codes(project.gate("measure")) == []
    assert codes(project.gate("measure", "--samples", "1")) == ["measure/too-few-pairs"]


TERMINAL = """\
measure: boundary interval; runner small; harness 49f756463ad9

cold, no test results
variant   n   median   range              CPU   memory
──────────────────────────────────────────────────────
a         6   1.02 s   1.00 s to 1.05 s
b         6   2.02 s   2.00 s to 2.05 s

a │███                                             │
b │                                             ███│
   1.00 s                                    2.05 s

b by commit (cold, no test results)
commit       lane           a        b        ratio   pairs won
───────────────────────────────────────────────────────────────
1111111111   main-history   1.02 s   2.02 s   1.976   0 of 6

excluded
reason      samples   lines of the log
──────────────────────────────────────
a warm-up   2         1-2

cold, no test results: b is slower than a; \
time ratio 1.976 (95% interval 1.952 to 2.000); it won 0 of 6 pairs
"""


def test_the_terminal_view(project, gatewright):
    log.append(project.root / LOG, [sample(warmup=True), sample("b", warmup=True), *rounds(6)])
    assert gatewright("compare").out == TERMINAL


def test_options_narrow_the_samples(project, gatewright):
    later = {"started": "2027-02-01T00:00:00Z", "campaign": {"id": "later", "variants": ["a", "b"]}}
    branch = {"tree": {"sha": "2" * 40, "lane": "branch"}}
    large = rounds(4, runner={"class": "large"})
    log.append(project.root / LOG, rounds(1, **later) + rounds(2, **branch) + large)

    def pairs(*args):
        (group,) = json.loads(gatewright("compare", "--format", "json", *args).out)["groups"]
        return group["contrasts"][0]["pairs"]

    assert pairs() == pairs(LOG) == pairs("--harness", HARNESS[:6]) == 3
    assert [pairs("--campaign", "last"), pairs("--lane", "branch")] == [1, 2]
    assert pairs("--runner", "lar") == 4


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["measur"], "did you mean 'measure'?"),
        (["--baseline", "z"], "the variants are a, b"),
        (["--harness", "0000"], "no sample fits"),
        (["-o", LOG], "would overwrite"),
    ],
)
def test_a_wrong_command_line_is_refused(project, gatewright, args, said):
    log.append(project.root / LOG, rounds(1))
    result = gatewright("compare", *args)
    assert result.code == 3 and said in result.err


def test_nothing_to_compare_is_said_in_every_format(project, gatewright):
    log.append(project.root / LOG, rounds(1, status="failed"))
    for form in ("terminal", "markdown", "html"):
        assert "too few samples" in gatewright("compare", "--format", form).out


def test_names_stay_text_in_every_view(project, gatewright):
    require("chromium")
    from playwright.sync_api import sync_playwright

    name = "<img src=x onerror=alert(1)> | [red]*b*"
    taken = json.loads(json.dumps(rounds(6)).replace('"b"', json.dumps(name + "\x1b[2J")))
    failed = taken[0] | {"status": "failed", "reason": "</td><script>"}
    log.append(project.root / LOG, [*taken, failed])
    terminal = gatewright("compare").out
    assert name in terminal and "\x1b" not in terminal
    gatewright("compare", "-o", "out.md")
    assert "<" not in project.read("out.md") and "| a | 6 | 1.02 s |" in project.read("out.md")
    gatewright("compare", "-o", "out.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", requests.append)
        page.goto((project.root / "out.html").as_uri())
        assert f"{name} is slower than a" in page.inner_text(".verdict")
        assert (page.locator("img, script").count(), len(requests)) == (0, 1)
        assert page.locator("svg").first.locator("circle").count() == 12
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
