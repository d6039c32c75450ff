import random
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from gatewright.report import summary
from reports.records import MARKUP, all_markup, every_status, finding, noise, record, task


class Rendered(HTMLParser):
    """The tags and the text of Markdown, with tables as GitHub has them."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown.decode()))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")

    def handle_data(self, data):
        self.texts.append(data)


def test_the_verdict_and_what_to_fix_come_first():
    run = every_status() | {"shard": {"index": 2, "count": 3, "plan": []}}
    text = summary.render(run, {"lint": "unused import\n"}).decode()
    expected = [
        "## ❌ Failed: 2 failed, 1 blocked, 1 cancelled, 1 pending, 2 passed, 1 reused, 1 unsel",
        "0123456789 with uncommitted changes · shard 2 of 3 · took 7.1s · reuse saved 1m10s",
        "`tests/test_rank.py:7`",
        "exited with status 2",
        "unused import",
        "| `test` | ❌ failed | 3.0s | tests: 1 failed, 40 passed |",
        "| `wheel` | ⛔ blocked |  |  | test failed |",
        "| `wasm` | ⏳ pending | 200ms |  | no threads yet |",
        "| `fmt` | ♻️ reused |",
        "| b.py | 10 |",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)


def shape(text):
    return Rendered(summary.render(all_markup(text), {text: text}))


def test_users_text_adds_no_element_and_loses_no_character():
    page = shape(MARKUP)
    assert page.tags == shape("word").tags
    assert "".join(page.texts).count(MARKUP) == "".join(shape("word").texts).count("word")


def test_no_text_changes_the_structure():
    rng, expected = random.Random(5), shape("word").tags
    for _ in range(60):
        text = f"a{noise(rng)}z"
        assert shape(text).tags == expected, repr(text)


def test_long_lists_say_how_much_is_left_out():
    table = {"title": "t", "columns": ["n"], "rows": [[n] for n in range(80)]}
    run = record({"a": task("failed", findings=[finding("m")] * 130, tables=[table])})
    text = summary.render(run, {}).decode()
    assert "30 more findings" in text and "30 more rows" in text


def test_a_huge_run_is_cut_between_blocks_within_the_limit():
    one = task("failed", findings=[finding("m", detail="é" * 5000)] * 5)
    data = summary.render(record({f"t{n}": one for n in range(300)}), {})
    assert summary.LIMIT - 10_000 < len(data) <= summary.LIMIT
    assert data.count(b"```") % 2 == 0
    assert data.endswith(b"*Cut to fit. The HTML report has everything.*\n")
    assert summary.render(every_status(), {}, limit=10) == b""
