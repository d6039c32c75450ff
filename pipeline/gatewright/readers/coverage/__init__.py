"""Coverage reports: LCOV, Cobertura, and coverage.py's and Istanbul's JSON."""

import codecs

from gatewright.model.text import decode
from gatewright.readers.coverage import cobertura, json_reports, lcov
from gatewright.readers.coverage.counts import Report

MAX_BYTES = 1 << 30


def parse(data: bytes, shown: str) -> Report:
    """The contents tell the format, whatever the file is called. Raises Refusal."""
    first = data[:4096].removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    if first == b"<":
        return cobertura.parse(data, shown)
    read = json_reports.parse if first in (b"{", b"[") else lcov.parse
    return read(decode(data, shown), shown)
