"""Serves a Python function as a side: `python adapter.py SETTINGS`.

It runs under the user's choice of interpreter, so it imports nothing of ours and suits Python 3.8.
"""

from __future__ import annotations

import binascii
import importlib
import json
import os
import sys
import types
from functools import reduce

TYPE_CHECKING = False  # importing `typing` would cost each of these processes a megabyte
if TYPE_CHECKING:
    from typing import Any


def load(target: str) -> Any:
    source, _, name = target.rpartition(":")
    sys.path.insert(0, os.getcwd())
    if source.endswith(".py"):
        path = os.path.abspath(source)
        sys.path.insert(0, os.path.dirname(path))
        # Compiled afresh: cached bytecode misses an edit in the same second that keeps the size.
        module = sys.modules["__side__"] = types.ModuleType("__side__")
        module.__file__ = path
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), vars(module))
    else:
        module = importlib.import_module(source)
    return reduce(getattr, name.split("."), module)


def as_json(value: Any) -> Any:
    import dataclasses

    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": value.hex()}
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it returned a {type(value).__name__}, which is not a JSON value")


encode = json.JSONEncoder(separators=(",", ":"), default=as_json).encode


def meaning(error: BaseException, side: dict[str, Any]) -> str:
    """By the nearest of its classes that the settings name."""
    for kind in type(error).__mro__:
        names = {kind.__name__, f"{kind.__module__}.{kind.__name__}"}
        for key, outcome in (("rejects", "rejected"), ("accepts", "accepted")):
            if names.intersection(side.get(key, ())):
                return outcome
        # Running out of stack or memory is a crash even under `rejects: [Exception]`.
        if kind in (RecursionError, MemoryError):
            break
    return "crashed"


def failure(number: int, outcome: str, error: BaseException) -> str:
    reply = {"id": number, outcome: f"{type(error).__name__}: {error}"[:2000]}
    if outcome == "crashed":
        import traceback

        frames = error.__traceback__ and error.__traceback__.tb_next
        places = traceback.extract_tb(frames)[-4:]
        reply["trace"] = "\n".join(f"{p.filename}:{p.lineno} in {p.name}" for p in places)
        # A panic or an exit may have left the library in any state.
        reply["restart"] = isinstance(error, MemoryError) or not isinstance(error, Exception)
    return encode(reply)


def answer(function: Any, request: dict[str, Any], side: dict[str, Any]) -> str:
    number, given = request["id"], request["input"]
    try:
        value = function(binascii.a2b_base64(given) if request.get("base64") else given)
    except BaseException as error:
        return failure(number, meaning(error, side), error)
    if side.get("output") == "none":
        return encode({"id": number, "accepted": True})
    try:
        return encode({"id": number, "value": value})
    except Exception as error:
        return failure(number, "crashed", error)


def main(side: dict[str, Any]) -> None:
    # The function must not be able to read the requests by reading its standard input.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with open(os.environ.pop("REPLIES"), "w", buffering=1) as replies:
        function = load(side["call"])
        replies.write("ready\n")
        for line in requests:
            replies.write(answer(function, json.loads(line), side) + "\n")


if __name__ == "__main__":
    # This file's neighbours must not hide the user's modules of the same names.
    sys.path[:] = [p for p in sys.path if p != os.path.dirname(os.path.realpath(__file__))]
    main(json.loads(sys.argv[1]))
