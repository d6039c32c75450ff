"""A loopback stand-in for GitHub's API, whose answers are held to its OpenAPI description."""

import base64
import json
import os
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import jsonschema

from harness import REPOSITORY, unavailable

REPO = "/repos/{owner}/{repo}"
ROUTES = {
    "/actions/workflows/{workflow_id}/runs": "list_runs",
    "/actions/runs/{run_id}/attempts/{attempt_number}": "attempt",
    "/actions/runs/{run_id}/attempts/{attempt_number}/jobs": "list_jobs",
    "/check-runs/{check_run_id}/annotations": "list_annotations",
    "/contents/{path}": "content",
}
WORKFLOW = ".github/workflows/ci.yml"
DAY = datetime(2027, 1, 1, tzinfo=UTC)


@cache
def description():
    installed = REPOSITORY / "build/openapi/package/generated/api.github.com.json"
    path = Path(os.environ.get("GITHUB_OPENAPI") or installed)
    if not path.exists():
        unavailable("GitHub's OpenAPI description is not installed; set GITHUB_OPENAPI")
    return json.loads(path.read_bytes())


def plain(node):
    """OpenAPI 3.0 as JSON Schema: references written out, and `nullable` as a type."""
    if isinstance(node, list):
        return [plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return component(*node["$ref"].split("/")[2:])
    result = {
        key: plain(value) for key, value in node.items() if key not in ("example", "examples")
    }
    if result.get("nullable") is True:
        result |= {key: [result[key], "null"] for key in ("type",) if key in result}
        result |= {key: [*result[key], None] for key in ("enum",) if key in result}
    return result


@cache
def component(kind, name):
    return plain(description()["components"][kind][name])


@cache
def operation(route):
    """The names of its parameters, and the validator of its answer."""
    found = plain(description()["paths"][REPO + route]["get"])
    schema = found["responses"]["200"]["content"]["application/json"]["schema"]
    return {one["name"] for one in found["parameters"]}, jsonschema.Draft4Validator(schema)


def least(schema):
    """The least that the schema requires."""
    if schema.get("nullable"):
        return None
    if schema["type"] == "object":
        return {key: least(schema["properties"][key]) for key in schema.get("required", ())}
    blank = {"string": "", "integer": 0, "boolean": False, "array": []}[schema["type"]]
    return schema.get("enum", [blank])[0]


@cache
def blank(name):
    return least(component("schemas", name))


def at(seconds, zone=UTC):
    return (DAY + timedelta(seconds=seconds)).astimezone(zone).isoformat().replace("+00:00", "Z")


def step(name, start, end, conclusion="success"):
    times = {"started_at": at(start), "completed_at": at(end)}
    return {"name": name, "status": "completed", "conclusion": conclusion, **times}


def job(name, seconds=60, start=0, **fields):
    """Five seconds of set-up, ten of fetching, the tests, and twenty of uploading."""
    end = start + 15 + seconds
    steps = [
        step("Set up job", start, start + 5),
        step("Fetch", start + 5, start + 15),
        step("Test units", start + 15, end - 1),
        step("Test docs", end - 1, end),
        step("Upload", end, end + 20),
    ]
    times = {"started_at": at(start), "completed_at": at(end + 20)}
    state = {"status": "completed", "conclusion": "success", "labels": ["ubuntu-24.04"]}
    return {"name": name, "steps": steps, **times, **state, **fields}


class Actions:
    def __init__(self):
        self.runs, self.jobs, self.annotations, self.files = {}, {}, {}, {}
        self.requests = []  # the path and the headers of each
        self.scripted = []  # (part of a path, status, headers, body), each answered once
        self.faults = []  # ways in which a request or an answer broke the description
        self.validated = set()

    def add(self, sha, *attempts, created=0, **fields):
        """A run, with the jobs of each of its attempts."""
        run = len(self.runs) + 1
        known = {"id": run, "head_sha": sha, "path": WORKFLOW, "run_attempt": len(attempts)}
        known |= {"event": "push", "status": "completed", "conclusion": "success"}
        self.runs[run] = blank("workflow-run") | known | {"created_at": at(created)} | fields
        for attempt, jobs in enumerate(attempts, 1):
            self.jobs[run, attempt] = [self._job(one) for one in jobs]

    def _job(self, fields):
        number = len(self.annotations) + 1
        notes = fields.pop("annotations", ())
        self.annotations[number] = [blank("check-annotation") | note for note in notes]
        steps = [one | {"number": n} for n, one in enumerate(fields.pop("steps"), 1)]
        link = {"id": number, "check_run_url": f"{self.url}/api/v3/repos/o/r/check-runs/{number}"}
        return blank("job") | link | fields | ({"steps": steps} if steps else {})

    def list_runs(self, query, workflow):
        since, until = query["created"].split("..")
        runs = [run for run in self.runs.values() if since <= run["created_at"] <= until]
        runs = [run for run in runs if query.get("event", run["event"]) == run["event"]]
        runs.sort(key=lambda run: (run["created_at"], run["id"]), reverse=True)
        return {"total_count": len(runs), "workflow_runs": runs[:1000]}, "workflow_runs"

    def attempt(self, query, run, attempt):
        earlier = {"run_attempt": int(attempt), "status": "completed", "conclusion": "failure"}
        return self.runs[int(run)] | earlier, None

    def list_jobs(self, query, run, attempt):
        jobs = self.jobs[int(run), int(attempt)]
        return {"total_count": len(jobs), "jobs": jobs}, "jobs"

    def list_annotations(self, query, number):
        return self.annotations[int(number)], None

    def content(self, query, path):
        encoded = base64.encodebytes(self.files[query["ref"], path]).decode()
        return blank("content-file") | {"content": encoded, "encoding": "base64"}, None

    def answer(self, target):
        for index, (part, *scripted) in enumerate(self.scripted):
            if part in target:
                del self.scripted[index]
                return scripted
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        for route, method in ROUTES.items():
            pattern = re.sub(r"{\w+}", "([^/]+)", route.replace("{path}", "(.+)"))
            if match := re.fullmatch(f"/api/v3/repos/o/r{pattern}", path):
                try:
                    body, key = getattr(self, method)(query, *match.groups())
                except KeyError:
                    break
                headers = self._page(body, key, path, query) if key else {}
                self._validate(route, query, body, key)
                return 200, headers, body
        return 404, {}, {"message": "Not Found"}

    def _page(self, body, key, path, query):
        size, page = min(100, int(query.get("per_page", 30))), int(query.get("page", 1))
        more, body[key] = len(body[key]) > page * size, body[key][(page - 1) * size : page * size]
        following = f"{self.url}{path}?{urlencode(query | {'page': page + 1})}"
        return {"Link": f'<{following}>; rel="next"'} if more else {}

    def _validate(self, route, query, body, key):
        parameters, validator = operation(route)
        self.faults += query.keys() - parameters
        if key:  # of items that differ only in their id and time, one stands for all
            shapes = {json.dumps(item | {"id": 0, "created_at": ""}): item for item in body[key]}
            body = body | {key: [shapes[shape] for shape in shapes.keys() - self.validated]}
            self.validated |= shapes.keys()
        self.faults += [error.message for error in validator.iter_errors(body)]


@contextmanager
def serving():
    description()
    actions = Actions()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            actions.requests.append((self.path, self.headers))
            status, headers, body = actions.answer(self.path)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(data)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        actions.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield actions
        finally:
            server.shutdown()
    assert actions.faults == []
