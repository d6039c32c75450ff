"""The results table in a README, between two markers.

It holds nothing that differs between two runs of the same code, so no times, no commit and no
word of reuse. The file is handled as bytes, so that all outside the block stays exactly as it is.
"""

from gatewright.model.findings import Finding, Location, Refusal
from gatewright.report import outline
from gatewright.report.markup import heading_row, task_row

START = "<!-- gatewright:start -->"
END = "<!-- gatewright:end -->"

_WORDS = {"reused": "passed", "unselected": "not run"}


def render(record: outline.Record) -> str:
    lines = [f"**{outline.VERDICTS[record['status']]}**"]
    if tasks := outline.work(record):
        lines += ["", heading_row("Task", "Result", "Evidence")]
    for name, task in sorted(tasks.items()):
        status = task["status"]
        said = task.get("pending", "") if status == "pending" else outline.evidence(task)
        lines.append(task_row(name, _WORDS.get(status, status), said))
    return "\n".join(lines) + "\n"


def without_block(data: bytes) -> bytes:
    """The file with nothing between its markers."""
    span = _span(data)
    return data[: span[0]] + data[span[1] :] if span else data


def with_block(data: bytes, record: outline.Record, shown: str) -> bytes:
    """The file with this run's table between its markers. Raises Refusal if it has none."""
    span = _span(data)
    if not span:
        hint = f"add the line {START} and, below it, the line {END}"
        message = "there is no pair of markers for the results table"
        raise Refusal(Finding("readme/no-markers", message, Location(shown), hint))
    before, block = data[: span[0]], f"\n{render(record)}\n".encode()
    if before.endswith(b"\r\n"):
        block = block.replace(b"\n", b"\r\n")
    return before + block + data[span[1] :]


def _span(data: bytes) -> tuple[int, int] | None:
    """Where the block's contents lie. Markers that a code block merely shows do not count."""
    start, end = START.encode(), END.encode()
    if start not in data:
        return None
    offset, opened, fence = 0, None, b""
    for line in data.splitlines(keepends=True):
        bare = line.removeprefix(b"\xef\xbb\xbf").rstrip()
        if fence:
            closing = bare.lstrip()
            fence = b"" if closing.startswith(fence) and not closing.strip(fence) else fence
        elif (text := bare.lstrip()).startswith((b"```", b"~~~")):
            rest = text.lstrip(text[:1])
            fence = b"" if b"`" in rest else text[: len(text) - len(rest)]
        elif bare == start:
            # The last start wins, so that a stray one above cannot swallow the user's prose.
            opened = offset + len(line)
        elif bare == end and opened is not None:
            return opened, offset
        offset += len(line)
    return None
