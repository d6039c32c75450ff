"""The sample log: one JSON value a line, only ever appended to."""

import fcntl
import json
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NoReturn

from gatewright.model import text
from gatewright.model.canonical import canonical
from gatewright.model.contracts import contract, violations
from gatewright.model.findings import Finding, Location, Refusal
from gatewright.model.task import file_name

Sample = dict[str, Any]

FOLDER = "measurements"
CONTRACT = "records/sample"
MAX_LINE = 1 << 20
_MAX_FAULTS = 20


def path_of(task: str) -> str:
    return f"{FOLDER}/{file_name(task)}.jsonl"


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def present(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without what was not measured."""
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def read(path: Path, shown: str) -> dict[int, Sample]:
    """The samples by line number. Raises Refusal, with each line that is no valid sample."""
    lines = text.read_text(path, shown).split("\n") if path.exists() else [""]
    if _is_torn(lines[-1].encode()):
        lines.pop()
    samples, faults = {}, list[Finding]()
    for number, line in enumerate(lines, 1):
        if line.strip() and len(faults) < _MAX_FAULTS:
            try:
                samples[number] = parse(line, Location(shown, number))
            except Refusal as refusal:
                faults += refusal.findings
    if faults:
        raise Refusal(*faults)
    return samples


def parse(line: str, where: Location) -> Sample:
    def refuse(message: str) -> NoReturn:
        raise Refusal(Finding("measure/bad-sample", message, where, "mend or remove this line"))

    if len(line) > MAX_LINE:
        refuse(f"this line is longer than the limit of {MAX_LINE:,} characters")
    try:
        sample: Sample = json.loads(
            line, parse_constant=lambda word: refuse(f"{word} is no number")
        )
        valid = is_valid(sample)
    except (ValueError, RecursionError) as error:
        refuse(f"this line is not JSON: {getattr(error, 'msg', 'it is too large or too deep')}")
    if not valid:
        from gatewright.model.document import Document

        faults = violations(contract(CONTRACT), Document(where.path, "", sample))
        refuse("this is no valid sample: " + "; ".join(fault.message for fault in faults[:3]))
    return sample


def is_valid(sample: Any) -> bool:
    schema = contract(CONTRACT)
    if not isinstance(sample, dict):
        return False
    if not set(schema["required"]) <= sample.keys() <= schema["properties"].keys():
        return False
    return all(part_is_valid(key, value) for key, value in sample.items())


def part_is_valid(key: str, value: Any) -> bool:
    return _holds(key, canonical(value))


@lru_cache(maxsize=4096)
def _holds(key: str, value: bytes) -> bool:
    """Validation is most of the cost of reading, and most parts of a sample repeat."""
    return bool(_validator(key).is_valid(json.loads(value)))


@cache
def _validator(key: str) -> Any:
    from jsonschema import Draft202012Validator

    return Draft202012Validator(contract(CONTRACT)["properties"][key])


def append(path: Path, samples: Iterable[Sample]) -> None:
    """A kill can leave the start of a line. Readers skip that, and the next append replaces it."""
    data = b"".join(canonical(sample) + b"\n" for sample in samples)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - MAX_LINE))
        last = file.read().rpartition(b"\n")[2].rpartition(b"\r")[2]
        if _is_torn(last):
            file.truncate(size - len(last))
        elif last:
            data = b"\n" + data
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _is_torn(unterminated: bytes) -> bool:
    """Whether it is the start of a line as `append` writes them, and no more than the start."""
    start = b'{"ancestry":'
    if not unterminated or not start.startswith(unterminated[: len(start)]):
        return False
    try:
        json.JSONDecoder().raw_decode(unterminated.decode())
    except (ValueError, RecursionError):
        return True
    return False
