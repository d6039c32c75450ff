"""A run as Markdown, for a step summary or a comment: what to fix first, within a size limit."""

from collections.abc import Iterator, Mapping

from gatewright.model.findings import Finding
from gatewright.model.units import plural, show_seconds
from gatewright.report import outline
from gatewright.report.markup import code, fenced, heading_row, markdown, row, task_row

LIMIT = 1 << 20  # GitHub drops a larger step summary altogether
MAX_FINDINGS = 100
MAX_ROWS = 50  # of a gate's table
MAX_TEXT = 2000  # characters of a message, a detail or a log
MAX_CELL = 300

_ICONS = {"passed": "✅", "reused": "♻️", "pending": "⏳", "blocked": "⛔", "unselected": "➖"}
_CUT = "\n\n*Cut to fit. The HTML report has everything.*\n"


def render(record: outline.Record, logs: Mapping[str, str], limit: int = LIMIT) -> bytes:
    """Whole blocks only, so that a cut never leaves a fence or an element open."""
    kept: list[bytes] = []
    room = limit - len(_CUT)
    for block in _blocks(record, logs):
        data = f"{block}\n".encode()
        room -= len(data)
        if room < 0:
            return (b"".join(kept) + _CUT.encode()) if limit >= len(_CUT) else b""
        kept.append(data)
    return b"".join(kept)


def _blocks(record: outline.Record, logs: Mapping[str, str]) -> Iterator[str]:
    status = record["status"]
    yield f"## {_ICONS.get(status, '❌')} {outline.VERDICTS[status]}: {outline.tally(record)}\n"
    yield f"{markdown(' · '.join(_facts(record)))}\n"
    for warning in record.get("warnings", ()):
        yield f"> Warning: {markdown(warning[:MAX_TEXT])}\n"
    yield from _to_fix(record, logs)
    tasks = outline.worst_first(record)
    if tasks:
        yield f"### Tasks\n\n{heading_row('Task', 'Result', 'Time', 'Evidence', 'Why')}"
    for name, task in tasks:
        status = task["status"]
        took = show_seconds(task["seconds"]) if "seconds" in task else ""
        why = task.get("pending" if status == "pending" else "reason", "")[:MAX_CELL]
        result = f"{_ICONS.get(status, '❌')} {status}"
        yield task_row(name, result, took, outline.evidence(task), why)
    for name, task in tasks:
        if "notes" in task or "tables" in task:
            yield _gate(name, task)


def _facts(record: outline.Record) -> Iterator[str]:
    if "commit" in record:
        yield record["commit"][:10] + (" with uncommitted changes" if record.get("dirty") else "")
    if "shard" in record:
        yield "shard {index} of {count}".format_map(record["shard"])
    if "seconds" in record:
        yield f"took {show_seconds(record['seconds'])}"
    if saved := sum(task.get("saved", 0) for task in record["tasks"].values()):
        yield f"reuse saved {show_seconds(saved)} of work"


def _to_fix(record: outline.Record, logs: Mapping[str, str]) -> Iterator[str]:
    problems = list(outline.problems(record))
    share = max(3, MAX_FINDINGS // max(1, len(problems)))
    for name, found in problems:
        yield f"### {code(name) if name else 'The run'}\n"
        yield from map(_finding, found[:share])
        if len(found) > share:
            yield f"The HTML report has {plural(len(found) - share, 'more finding')}.\n"
        if log := logs.get(name, "").strip():
            yield _folded("The end of its log", fenced(log[-MAX_TEXT:]))


def _finding(finding: Finding) -> str:
    place = f"{code(str(finding.location))} " if finding.location else ""
    lines = [f"<b>{markdown(finding.code)}</b> {place}{markdown(finding.message[:MAX_TEXT])}\n"]
    lines += [fenced(finding.detail[:MAX_TEXT]) + "\n"] if finding.detail else []
    lines += [f"> Fix: {markdown(finding.hint[:MAX_TEXT])}\n"] if finding.hint else []
    return "\n".join(lines)


def _gate(name: str, task: outline.Entry) -> str:
    parts = [f"<p>{markdown(note[:MAX_TEXT])}</p>" for note in task.get("notes", ())[:MAX_ROWS]]
    for table in task.get("tables", ()):
        columns, rows = table["columns"], table["rows"]
        lines = [f"<b>{markdown(table['title'])}</b>\n", heading_row(*columns)]
        lines += [row(*(str(cell)[:MAX_CELL] for cell in cells)) for cells in rows[:MAX_ROWS]]
        if len(rows) > MAX_ROWS:
            lines.append(f"\nThe HTML report has {plural(len(rows) - MAX_ROWS, 'more row')}.")
        parts.append("\n".join(lines))
    return "\n" + _folded(f"<code>{markdown(name)}</code>", "\n\n".join(parts))


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>\n"
