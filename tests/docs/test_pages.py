"""Every YAML block in the docs is valid, and every link within the repository leads somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from gatewright import kinds
from gatewright.manifest.compile import compile_manifest
from gatewright.model import contracts
from gatewright.model.document import parse
from gatewright.model.findings import Refusal
from harness import REPOSITORY
from pages import PAGES, blocks, tokens

NEEDS_FILES = "manifest/no-match"  # a block's globs are for the reader's repository
OWN_KIND = "docs/new-kind.md"  # its test installs the kind, and then runs the manifest

YAML = {
    f"{page}:{block.line}": block.text
    for page in PAGES
    for block in blocks(page)
    if block.language in ("yaml", "yml") and page != OWN_KIND
}


def faults(text, empty_folder):
    """A block is a manifest, unless it names its contract or is a workflow."""
    try:
        data = parse(text, "block").data
        if named := re.match(r"# contract: (\S+)", text):
            contracts.load(text, "block", named[1])
        elif "jobs" not in data:
            whole = text if "version" in data else f"{text}version: 1\n"
            compile_manifest(str(empty_folder), whole, kinds, {})
    except Refusal as refusal:
        return [finding for finding in refusal.findings if finding.code != NEEDS_FILES]
    return []


@pytest.mark.parametrize("place", YAML)
def test_a_yaml_block_is_valid(place, tmp_path):
    found = faults(YAML[place], tmp_path)
    assert not found, "\n".join(map(str, found))


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("tasks:\n  a: {run: x, need: b}\n", "schema/unknown-key"),
        ("tasks:\n  a: {run: x, needs: b}\n", "manifest/unknown-task"),
        ("tasks:\n  a: {uses: stress, command: x, rounds: many}\n", "schema/bad-value"),
        ("# contract: ledgers/known\nknown: []\n", "schema/missing-key"),
        ("jobs: [\n", "yaml/syntax"),
    ],
)
def test_a_wrong_block_is_noticed(text, code, tmp_path):
    assert [finding.code for finding in faults(text, tmp_path)] == [code]


def anchors(text):
    """As GitHub makes them from headings."""
    found = tokens(text)
    titles = (found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    for token in tokens(page.read_text()):
        for child in token.children or ():
            link = child.attrs.get("href") or child.attrs.get("src")
            if link and not (parts := urlsplit(link)).scheme:
                target = page.parent / unquote(parts.path) if parts.path else page
                section = parts.fragment if target.suffix == ".md" else ""
                if not target.exists() or (section and section not in anchors(target.read_text())):
                    yield link


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert list(broken_links(REPOSITORY / page)) == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# A `b`: c\n[1](a.md#a-b-c) [2](#d) ![3](e.png) [4](https://example.invalid)")
    assert list(broken_links(page)) == ["#d", "e.png"]
