"""Reads a step's output the way that the GitHub Actions runner does."""

import re
from typing import NamedTuple

KNOWN = {"error", "warning", "notice", "group", "endgroup", "stop-commands", "add-mask", "set-env"}


class Command(NamedTuple):
    name: str
    properties: dict
    data: str


def unescape(text, characters):
    for character in (*characters, "%"):
        text = text.replace(f"%{ord(character):02X}", character)
    return text


def obeyed(output):
    """The commands that take effect, without those that only stop and resume."""
    found, token = [], None
    for line in re.split("\r\n|\r|\n", output):
        known = {token} if token else KNOWN
        # The older spelling works anywhere in a line.
        forms = re.match(r"\s*::(.*?)::(.*)", line), re.search(r"##\[(.*?)\](.*)", line)
        match = next((m for m in forms if m and m[1].split(" ")[0] in known), None)
        if not match:
            continue
        name, _, given = match[1].partition(" ")
        if token or name == "stop-commands":
            token = None if token else match[2]
            continue
        pairs = (pair.split("=", 1) for pair in given.split(",") if "=" in pair)
        properties = {key: unescape(value, "\r\n:,") for key, value in pairs}
        found.append(Command(name, properties, unescape(match[2], "\r\n")))
    assert token is None, "commands were never resumed"
    return found


def errors(output):
    return [command for command in obeyed(output) if command.name == "error"]
