"""Keeps secrets out of logs and records."""

import os
import re
from collections.abc import Iterable
from typing import Any

MASK = "***"


def forms(values: Iterable[str]) -> list[str]:
    """Each secret, and each line of one that has several, longest first."""
    every = set(values)
    # Very short lines, such as the braces of a JSON key, would mask the whole log.
    lines = {line.strip() for value in every for line in value.splitlines()}
    found = {value for value in every if value.strip()} | {n for n in lines if len(n) > 3}
    return sorted(found, key=len, reverse=True)


def mask(value: Any, secrets: list[str]) -> Any:
    """A JSON value with the secrets replaced in all of its text."""
    if not secrets:
        return value
    if isinstance(value, str):
        return re.sub("|".join(map(re.escape, secrets)), MASK, value)
    if isinstance(value, dict):
        return {key: mask(item, secrets) for key, item in value.items()}
    return [mask(item, secrets) for item in value] if isinstance(value, list | tuple) else value


class Masker:
    """Masks a stream, even where a secret is split between two reads."""

    def __init__(self, secrets: list[str]) -> None:
        encoded = [os.fsencode(secret) for secret in secrets]
        self.pattern = re.compile(b"|".join(map(re.escape, encoded))) if secrets else None
        self.longest = max(map(len, encoded), default=0)
        self.held = b""

    def feed(self, chunk: bytes) -> bytes:
        """The text that is now safe to write. An empty chunk ends the stream."""
        if not self.pattern:
            return chunk
        data = self.held + chunk
        cut = max(0, len(data) - self.longest + 1) if chunk else len(data)
        for match in self.pattern.finditer(data):
            if match.start() < cut < match.end():
                cut = match.end()
        self.held = data[cut:]
        return self.pattern.sub(MASK.encode(), data[:cut])
