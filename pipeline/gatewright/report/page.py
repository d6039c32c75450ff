"""A run as one HTML file that needs no network.

The page is a fixed template that carries the record as JSON and draws it with its own script, so
writing it costs next to nothing. Only the verdict is written here, and shows without scripts.
"""

import json
import os
from collections.abc import Mapping

from gatewright.report import outline
from gatewright.report.markup import xml

_ASSETS = os.path.join(os.path.dirname(__file__), "assets")
_SCRIPTS = ("elements.js", "tasks.js", "graph.js", "timeline.js", "page.js")


def render(record: outline.Record, serialised: bytes, logs: Mapping[str, str]) -> bytes:
    """`serialised` is the record as JSON, which the caller has at hand."""
    status, counted = record["status"], outline.tally(record)
    if status == "unfinished":
        counted = "still running, or killed"
    verdict = outline.VERDICTS[status]
    body = (
        f"<title>{verdict}: gatewright</title>\n</head>\n<body>\n"
        f'<header class="{xml(status)}"><h1>{verdict}</h1><p id="tally">{counted}</p></header>\n'
        "<noscript>The details need JavaScript. They are also in run.json.</noscript>\n"
    )
    return b"".join(
        [
            _asset("head.html"),
            b"<style>\n",
            _asset("page.css"),
            b"</style>\n",
            body.encode(),
            _data(b"record", serialised),
            _data(b"logs", json.dumps(logs).encode()),
            b'<script type="module">\n',
            *map(_asset, _SCRIPTS),
            b"</script>\n</body>\n</html>\n",
        ]
    )


def _data(name: bytes, serialised: bytes) -> bytes:
    """Without a `<`, nothing in the data can end its element or open a comment."""
    safe = serialised.replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%b">%b</script>\n' % (name, safe)


def _asset(name: str) -> bytes:
    with open(f"{_ASSETS}/{name}", "rb", buffering=0) as file:
        return file.read()
