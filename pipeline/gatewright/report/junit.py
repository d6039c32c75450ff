"""A run as JUnit XML, one test case a task, for GitLab, Jenkins and their like."""

from collections.abc import Mapping

from gatewright.model.findings import Finding
from gatewright.report import outline
from gatewright.report.markup import xml

LOG_CHARACTERS = 16_000

# A cancelled task is an error, because these services show a run of skips as green.
_ELEMENTS = {
    "failed": "failure",
    "cancelled": "error",
    "blocked": "skipped",
    "pending": "skipped",
    "unselected": "skipped",
}
_REUSED = '<properties><property name="status" value="reused"/></properties>'


def render(record: outline.Record, logs: Mapping[str, str]) -> bytes:
    tasks = outline.work(record)
    elements = [_ELEMENTS.get(task["status"]) for task in tasks.values()]
    cases = [
        f'<testcase classname="gatewright" name="{xml(name)}" time="{task.get("seconds", 0):.3f}">'
        f"{_REUSED if task['status'] == 'reused' else _result(task, logs.get(name, ''))}"
        "</testcase>\n"
        for name, task in tasks.items()
    ]
    # No task need have failed in a run that is not green, so the run is then a case of its own.
    explained = record["status"] == "failed" and "failure" in elements and "findings" not in record
    if record["status"] != "passed" and not explained:
        faults = [Finding.from_json(finding) for finding in record.get("findings", ())]
        error = _element("error", outline.VERDICTS[record["status"]], faults)
        cases.append(f'<testcase classname="gatewright" name="(the run)">{error}</testcase>\n')
        elements.append("error")
    totals = (
        f'name="gatewright" tests="{len(cases)}" failures="{elements.count("failure")}" '
        f'errors="{elements.count("error")}" skipped="{elements.count("skipped")}" '
        f'time="{record.get("seconds", 0):.3f}"'
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {totals}>\n'
        f'<testsuite {totals} timestamp="{xml(record["started"].rstrip("Z"))}">\n'
        f"{''.join(cases)}</testsuite>\n</testsuites>\n"
    ).encode()


def _result(task: outline.Entry, log: str) -> str:
    status = task["status"]
    if status not in _ELEMENTS:
        return ""
    found = outline.findings(task)
    why = task.get("pending" if status == "pending" else "reason")
    message = found[0].message if status == "failed" else f"{status}: {why}" if why else status
    output = f"<system-out>{xml(log[-LOG_CHARACTERS:])}</system-out>" if log else ""
    return _element(_ELEMENTS[status], message, found) + output


def _element(tag: str, message: str, found: list[Finding]) -> str:
    text = "\n".join(map(str, found))
    return f'<{tag} message="{xml(message)}">{xml(text)}</{tag}>'
