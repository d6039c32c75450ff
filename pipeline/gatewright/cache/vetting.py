"""Holds a downloaded record to the form that the engine writes, before the engine sees it."""

import json
import os
import posixpath
import re
import stat
from functools import cache
from typing import Any

from gatewright.cache.results import Output, Result, Shape
from gatewright.model.contracts import contract
from gatewright.model.task import STATE
from gatewright.workspace import globs

MAX_OUTPUTS_BYTES = 16 << 30  # of one result
MAX_DEPTH = 32
_DETAILS = ("tests", "checks", "notes", "tables", "facts", "saved")
_FOLDER = re.compile(r"(\.\.?|~|\^|git:)(/.*)?|/.*", re.DOTALL)
# Reading a file there may never end, or take something from whoever else reads it.
_KERNELS = re.compile(r"/+(proc|sys|dev)(/|$)")


def is_shape(line: bytes) -> bool:
    try:
        files, also = Shape(*_parse(line))
        return _texts(also) and (files is None or all(map(_is_group, files, files.values())))
    except Exception:  # such as wcmatch's own, for a pattern that expands without end
        return False


def is_result(key: str, body: bytes) -> bool:
    try:
        declared_key, *fields = _parse(body)
        result = Result(*fields)
        outputs = {path: Output(*output) for path, output in result.outputs.items()}
        left = result.products, result.incidental
        return (
            all(map(_is_table, (result.declared, result.found, *left)))
            and (declared_key, key) == (result.fingerprint.key, result.fingerprint.digest)
            and all(_is_path(path) for paths in (outputs, *left) for path in paths)
            and all(map(_is_output, outputs, outputs.values()))
            and sum(output.size for output in outputs.values()) <= MAX_OUTPUTS_BYTES
            and _details().is_valid(result.details)
            and 0 <= result.details.get("saved", 0) < 1e9
        )
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return False


def _parse(body: bytes) -> list[Any]:
    """One line of ASCII, as the engine writes it and splits it."""
    value = json.loads(body.decode("ascii"))
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    if level or not isinstance(value, list) or len(body.splitlines()) != 1:
        raise ValueError("not a record")
    return value


def _texts(value: object) -> bool:
    """Raises ValueError for text that no file name could give."""
    return (
        isinstance(value, list)
        and all(isinstance(item, str) for item in value)
        and b"\0" not in os.fsencode("".join(value))
    )


def _is_table(value: object) -> bool:
    return isinstance(value, dict) and _texts([*value, *value.values()])


def _is_path(path: str) -> bool:
    plain = posixpath.normpath(path) == path and path.split("/")[0] not in ("", ".", "..")
    return plain and _texts([path])


def _is_group(folder: str, spec: str) -> bool:
    names, _, rule = spec.partition("/")
    own, patterns = json.loads(rule) if rule else ([], [])
    if not (_texts([folder, *names.split("\0")]) and _texts(own) and _texts(patterns)):
        return False
    for pattern in patterns:  # compiles it, which may raise
        wanted = pattern.removeprefix("!")
        globs.matcher([wanted])(f"{globs.split(wanted)[0]}/x".lstrip("/"))
    return bool(_FOLDER.fullmatch(folder)) and not _KERNELS.match(posixpath.normpath(folder))


def _is_output(path: str, output: Output) -> bool:
    state, mode, blob, size = output
    if not (_texts([state, blob]) and type(mode) is type(size) is int and size >= 0):
        return False
    if stat.S_ISREG(mode):
        return state[:1] in ("f", "x") and bool(re.fullmatch("[0-9a-f]{64}", blob))
    # A log is printed and published, so it must not lead to some other file.
    if state[:1] in ("f", "x") or size or path.startswith(f"{STATE}/logs/"):
        return False
    return bool(blob) if stat.S_ISLNK(mode) else stat.S_ISDIR(mode)


@cache
def _details() -> Any:
    import jsonschema

    fields = contract("records/run")["properties"]["tasks"]["additionalProperties"]["properties"]
    kept = {name: fields[name] for name in _DETAILS}
    schema = {"type": "object", "properties": kept, "additionalProperties": False}
    return jsonschema.Draft202012Validator(schema)
