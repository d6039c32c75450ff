import hashlib
import json
import socket
import threading
from datetime import timedelta, timezone
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from gatewright.kinds.measure import github
from gatewright.model.findings import Refusal
from measure.actions_server import WORKFLOW, at, job, serving, step
from measure.lanes import LOG, samples

TOKEN = "a-made-up-token"
DATES = "--since", "2027-01-01", "--until", "2027-01-01"


@pytest.fixture
def actions():
    with serving() as server:
        yield server


@pytest.fixture
def head(project):
    project.write(WORKFLOW, "on: push")
    return project.commit()


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(github, "time", SimpleNamespace(sleep=slept.append, time=lambda: 1000))
    return slept


@pytest.fixture
def bring(gatewright, actions, head, waits, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)

    def run(*args, jobs=("a=Cargo",), step="Test *", repo=("--repo", "o/r")):
        chosen = [f"--job={name}" for name in jobs] + ["--step", step, "--workflow", "ci.yml"]
        return gatewright("import", "measure", "--api", actions.url, *repo, *DATES, *chosen, *args)

    return run


def test_runs_become_samples_that_can_be_compared(project, actions, head, bring, gatewright):
    for n in range(6):
        actions.add(head, [job("Cargo", 100 + n), job("Bazel", 50), job("Lint")], created=n)
    said = bring("--prepare", "Fetch", jobs=["cargo=Cargo", "Bazel"])
    assert said[:2] == (0, f"{LOG}: 12 new samples, 12 passed\n")
    first = samples(project)[0]
    times = {name: first["boundaries"][name]["seconds"] for name in ("prepare", "interval", "job")}
    assert times == {"prepare": 10, "interval": 100, "job": 135}
    assert first["cache"] == {
        "compilation": {"state": "unknown"},
        "test_results": {"state": "unknown"},
    }
    assert first["harness"]["sha256"] == hashlib.sha256(b"on: push").hexdigest()
    assert "Bazel is faster than cargo" in gatewright("compare").out
    assert {headers["Authorization"] for _, headers in actions.requests} == {f"Bearer {TOKEN}"}
    files = [path for path in project.box.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)

    actions.requests.clear()
    again = bring("--prepare", "Fetch", jobs=["cargo=Cargo", "Bazel"])
    assert (again.code, len(samples(project)), len(actions.requests)) == (0, 12, 1)


UNTIMED = step("Test units", 0, 9) | {"completed_at": None}
ELSEWHERE = step("Test units", 0, 9) | {"started_at": at(2, timezone(timedelta(hours=-8)))}
SKIPPED = step("Test units", 0, 0, "skipped")


@pytest.mark.parametrize(
    ("fields", "run", "status", "interval"),
    [
        ({"steps": [SKIPPED, ELSEWHERE]}, "success", "passed", 7),
        ({"conclusion": "cancelled"}, "failure", "cancelled", 60),
        ({}, "cancelled", "cancelled", 60),
        ({"conclusion": "timed_out"}, "failure", "timed-out", 60),
        ({"conclusion": "failure"}, "failure", "collector-failed", 60),
        ({"steps": [step("Test x", 0, 9, "failure")], "conclusion": "failure"}, None, "failed", 9),
        ({"steps": [SKIPPED]}, "success", "failed", None),
        ({"steps": []}, "success", "collector-failed", None),
        ({"steps": [UNTIMED]}, "success", "collector-failed", None),
    ],
)
def test_each_ending_is_labelled(project, actions, head, bring, fields, run, status, interval):
    actions.add(head, [job("Cargo", **fields)], conclusion=run)
    actions.add(head, [job("Cargo")], created=1)
    assert bring().code == 0
    odd, _ = samples(project)
    assert odd["status"] == status
    assert odd["boundaries"].get("interval", {}).get("seconds") == interval


def test_skipped_jobs_and_unfinished_runs_are_no_samples(project, actions, head, bring):
    actions.add(head, [job("Cargo", conclusion="skipped")])
    actions.add(head, [job("Cargo")], status="in_progress", conclusion=None)
    actions.add(head, [job("Cargo")], event="schedule")
    actions.add(head, [job("Cargo")])
    bring("--event", "push")
    assert [sample["github"]["run"] for sample in samples(project)] == [4]


def test_a_re_run_counts_once(project, actions, head, bring, gatewright):
    first = [job("Cargo"), job("Bazel", 30)]
    actions.add(head, first, [job("Cargo"), job("Bazel", 40, start=500)])
    for _ in range(2):
        bring(jobs=["Cargo", "Bazel"])
        found = [(sample["variant"], sample["github"]["attempt"]) for sample in samples(project)]
        assert found == [("Cargo", 1), ("Bazel", 1), ("Bazel", 2)]
    (group,) = json.loads(gatewright("compare", "--format", "json").out)["groups"]
    assert [variant["seconds"] for variant in group["variants"]] == [[60], [40]]


def test_a_job_that_was_imported_in_two_ways_counts_once(project, actions, head, bring, gatewright):
    actions.add(head, [job("Cargo")])
    bring()
    bring("--prepare", "Fetch")
    (excluded,) = json.loads(gatewright("compare", "--format", "json").out)["excluded"]
    assert (excluded["line"], len(samples(project))) == (1, 2)


def test_ancestry_comes_from_the_clone_and_never_from_the_event(project, actions, head, bring):
    stray = project.git("commit-tree", "HEAD^{tree}", "-m", "force-pushed away")
    actions.files["a" * 40, WORKFLOW] = b"on: other"
    for sha in (head, stray, "a" * 40, "b" * 40):
        actions.add(sha, [job("Cargo")], event="push", head_branch="main")
    actions.add(head, [job("Cargo")], event="pull_request")
    bring()
    taken = samples(project)
    assert [s["ancestry"]["ancestor"] for s in taken] == ["yes", "no", "unknown", "unknown", "yes"]
    lanes = ["main-history", "branch", "unknown", "unknown", "pull-request"]
    assert [s["tree"]["lane"] for s in taken] == lanes
    assert taken[2]["ancestry"]["fix"] == f"run `git fetch origin {'a' * 40}`"
    assert taken[2]["harness"]["sha256"] == hashlib.sha256(b"on: other").hexdigest()
    assert "sha256" not in taken[3]["harness"] and taken[4]["tree"]["merged"]


def test_a_job_can_record_its_caches_and_its_commit(project, actions, head, bring, gatewright):
    project.write({"target/a.o": "x", "target/b.o": "x"})
    command = gatewright("digest", "caches", "--compilation", project.root / "target").out
    _, properties, message = command.strip().split("::", 2)
    note = {"title": properties.removeprefix("notice title="), "message": message}
    damaged = note | {"message": message.replace("populated", "full")}
    notes = [{"title": "other"}, note | {"message": "["}, damaged]
    actions.add("a" * 40, [job("Cargo", annotations=[*notes, note])], event="pull_request")
    actions.add(head, [job("Cargo", annotations=notes)])
    bring()
    recorded, other = samples(project)
    assert recorded["tree"] == {"sha": head, "lane": "main-history"}
    assert [s["cache"]["compilation"]["state"] for s in (recorded, other)] == [
        "populated",
        "unknown",
    ]


def test_a_token_that_may_not_read_annotations_still_imports(project, actions, head, bring):
    actions.add(head, [job("Cargo")])
    actions.scripted.append(("annotations", 403, {}, {"message": "Resource not accessible"}))
    assert "cache states stay unknown" in bring().err and len(samples(project)) == 1


def test_paging_and_the_cap_lose_no_run(project, actions, head, bring):
    for n in range(1205):
        actions.add(head, [], created=n // 2 * 100, status="queued")
    actions.add(head, [*(job(f"other {n}", steps=[]) for n in range(100)), job("Cargo")])
    client = github.Client(f"{actions.url}/api/v3", "o/r", "", print)
    day = [github.datetime.fromisoformat(at(seconds)) for seconds in (0, 86399)]
    assert sorted(run["id"] for run in client.runs("ci.yml", *day)) == list(actions.runs)
    assert bring().code == 0 and len(samples(project)) == 1


SPENT = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1100"}
SECONDARY = {"message": "You have exceeded a secondary rate limit"}


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([(429, {"retry-after": "7"} | SPENT, {})], [7]),
        ([(403, SPENT, {})], [101]),
        ([(403, SPENT | {"x-ratelimit-remaining": "9"}, SECONDARY)] * 2, [60, 120]),
        ([(502, {}, b"<html>")] * 2, [1, 2]),
    ],
)
def test_it_waits_as_github_asks(project, actions, head, bring, waits, answers, expected):
    actions.add(head, [job("Cargo")])
    actions.scripted += [("jobs", *answer) for answer in answers]
    assert (bring().code, waits, len(samples(project))) == (0, expected, 1)


def test_an_import_that_gives_up_keeps_its_samples_and_goes_on_later(project, actions, head, bring):
    actions.add(head, [job("Cargo")])
    actions.add(head, [job("Cargo")])
    actions.scripted += [("runs/2/", 429, {}, {})] * github.TRIES
    assert "import/gave-up" in bring().err and len(samples(project)) == 1
    assert bring().code == 0 and len(samples(project)) == 2


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ((401, {}, {"message": f"Bad credentials {TOKEN}"}), "refused"),
        ((200, {}, b"<html>Sign in"), "answer"),
        ((200, {}, {"total_count": 1, "workflow_runs": [{"id": 1}]}), "answer"),
        ((200, {}, {"total_count": 0, "workflow_runs": []}), "no-runs"),
    ],
)
def test_a_bad_answer_is_a_finding(project, actions, bring, waits, answer, code):
    actions.scripted.append(("runs", *answer))
    said = bring()
    assert (said.code, waits) == (1, []) and f"[import/{code}]" in said.err
    assert TOKEN not in said.err and samples(project) == []


def test_the_token_never_follows_a_link_or_a_redirect_to_another_server(actions, bring):
    empty = {"total_count": 0, "workflow_runs": []}
    with serving() as other:
        actions.scripted.append(("runs", 200, {"Link": f'<{other.url}/x>; rel="next"'}, empty))
        assert "on another server" in bring().err and other.requests == []
        actions.scripted.append(("runs", 301, {"Location": f"{other.url}/x"}, {}))
        bring()
        assert [headers["Authorization"] for _, headers in other.requests] == [None]


def test_a_server_that_is_down_is_a_finding(bring):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "cannot reach" in bring("--api", f"127.0.0.1:{reserved.getsockname()[1]}").err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"jobs": ["cargo"]}, "the jobs are: Cargo"),
        ({"jobs": ["Cargo", "Bazel"]}, "no job named 'Bazel' ran"),
        ({"step": "Tests"}, "the steps are: Fetch; Set up job; Test docs"),
        ({"jobs": ["a=Cargo", "b=Cargo"]}, "the same variant or job"),
        ({"repo": ()}, "--repo OWNER/NAME"),
    ],
)
def test_a_wrong_name_imports_nothing(project, actions, head, bring, options, said):
    actions.add(head, [job("Cargo")])
    result = bring(**options)
    assert result.code and said in result.err and samples(project) == []


@pytest.mark.parametrize("origin", ["git@example.invalid:o/r.git", "https://example.invalid/o/r"])
def test_the_repository_defaults_to_the_origin_s(project, actions, head, bring, origin):
    actions.add(head, [job("Cargo")])
    project.git("remote", "add", "origin", origin)
    assert bring(repo=()).code == 0


@pytest.mark.parametrize(
    ("given", "root", "token"),
    [
        ("github.com", "https://api.github.com", "public"),
        ("https://api.github.com/", "https://api.github.com", "public"),
        ("ghes.invalid", "https://ghes.invalid/api/v3", ""),
        ("https://own.invalid/api/v3", "https://own.invalid/api/v3", "public"),
    ],
)
def test_a_token_goes_only_to_the_server_that_it_is_for(given, root, token):
    env = {"GITHUB_TOKEN": "public", "GITHUB_API_URL": "https://own.invalid/api/v3"}
    assert (github.api_url(given), github.token_for(root, env)) == (root, token)


@pytest.mark.parametrize(
    ("given", "token"),
    [("http://x.invalid", "t"), ("https://u:p@x.invalid", ""), ("[", ""), ("x.invalid", "a\nb")],
)
def test_an_unsafe_address_or_token_is_refused(given, token):
    with pytest.raises(Refusal):
        github.token_for(github.api_url(given), {"GH_ENTERPRISE_TOKEN": token})


def test_a_rejected_token_is_reported_and_never_shown(project, head, gatewright, monkeypatch):
    """An error needs no description of the API, so this one runs on any machine."""
    offered = []

    class Rejecting(BaseHTTPRequestHandler):
        def do_GET(self):
            offered.append(self.headers["Authorization"])
            self.send_error(401)

    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    with HTTPServer(("127.0.0.1", 0), Rejecting) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        api = f"http://127.0.0.1:{server.server_port}"
        chosen = ["--repo", "o/r", "--job=a", "--step", "Test", "--workflow", "ci.yml", *DATES]
        said = gatewright("import", "measure", "--api", api, *chosen)
        server.shutdown()
    assert offered == [f"Bearer {TOKEN}"] and said.code != 0
    assert "401" in repr(said) and TOKEN not in repr(said)
    assert not (project.root / LOG).exists()
