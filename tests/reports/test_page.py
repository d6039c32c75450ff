"""The page, in a real browser."""

import shutil

import pytest

from gatewright.engine.publish import publish
from harness import require
from reports.records import MARKUP, all_markup, every_status, finding, large, record, task


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, project):
    """Opens a record's page offline. Any script error, or request for another file, fails."""
    trouble, pages = [], []

    def open_page(run, width=1200, **options):
        publish(str(project.root), run, "")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.set_default_timeout(20_000)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda sent: sent.is_navigation_request() or trouble.append(sent.url))
        page.goto((project.root / ".gatewright/report.html").as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_a_red_run_leads_with_what_to_fix(project, show):
    project.write(".gatewright/logs/lint", b"1%\r100%\r\n\x1b[1;31merror\x1b[0m: unused\x1b[K\n")
    page = show(every_status())
    assert texts(page, "h1") == ["Failed"]
    assert texts(page, "h2") == [
        "To fix",
        "Graph",
        "Timeline",
        "Failed tests",
        "Gates",
        "Tasks and logs",
    ]
    assert "0123456789 with uncommitted changes" in page.inner_text("header")
    assert texts(page, "#fix .place") == ["tests/test_rank.py:7"]
    assert texts(page, "#fix .links a") == ["⊘wheel"]
    assert texts(page, "#fix pre") == ["100%\nerror: unused"]
    assert texts(page, "#fix .red.bold") == ["error"]
    assert texts(page, "#tests pre") == ["E  2 != 3"]
    statuses = {
        name: one["status"] for name, one in every_status()["tasks"].items() if name != "ci"
    }
    names = [text[1:] for text in texts(page, ".row .name")]
    assert dict(zip(names, texts(page, ".row .status"), strict=True)) == statuses
    assert sorted(texts(page, ".box .label")) == sorted(statuses)
    assert texts(page, ".track:has(i.critical) a") == ["✓build", "✕test"]
    assert texts(page, ".legend") == [
        "Critical path: 7.0s through 2 tasks, of 13.7s of work.",
        "Reuse saved 1m10s of work in 1 task.",
    ]
    page.click("#fix .copy")
    assert page.evaluate("getSelection().toString()") == "doit test"


def test_a_task_opens_from_the_graph_and_from_a_link(project, show):
    project.write(".gatewright/logs/test.log", "the whole log")
    page = show(every_status())
    page.click(".box:has-text('wheel')")
    page.click("dialog a:has-text('test')")
    page.wait_for_selector("dialog .log")
    page.reload()
    assert texts(page, "dialog .log") == ["the whole log"]
    page.click("dialog >> text=Close")
    page.wait_for_url("**#-")
    page.click(".row:has-text('failed')")
    page.click("text=The whole file")
    page.wait_for_url("**/.gatewright/logs/test.log")


def test_markup_stays_text_and_fits_a_phone(project, show):
    project.write(".gatewright/logs/markup.log", MARKUP)
    page = show(all_markup(), width=360)
    assert not overflows(page)
    page.click(".row")
    page.wait_for_selector("dialog .log")
    for selector in (".message", ".notes li", "th", "td", ".log", "dd >> nth=1"):
        assert set(texts(page, f"dialog {selector}")) == {MARKUP}, selector
    assert texts(page, ".box .label") == [MARKUP, "__proto__"]
    assert page.evaluate("[window.owned, document.images.length, document.scripts.length]") == [
        None,
        0,
        3,
    ]


def test_a_gate_is_run_again_against_the_same_base(show):
    fault = finding("untested", hint="run `gatewright accept it`")
    page = show(record({"it's": task("failed", kind="surface", findings=[fault])}, base="ab" * 20))
    assert texts(page, "#fix code") == ["doit 'it'\\''s' --base ababababab", "gatewright accept it"]


def test_a_name_that_is_not_unicode_still_opens(show):
    page = show(record({"lint:caf\udce9": task("failed", findings=[finding("bad")])}))
    page.click(".row")
    assert page.inner_text("dialog .message") == "bad"


def test_a_table_is_paged_sorted_and_filtered(show):
    rows = [[f"file{n}.py", n, f"{n % 101}%"] for n in range(5000)]
    table = {"title": "Coverage", "columns": ["File", "Lines", "Covered"], "rows": rows}
    page = show(record({"coverage": task(tables=[table])}))
    assert "To fix" not in texts(page, "h2")
    assert page.locator("tbody tr").count() == 15
    page.click("#gates .more:visible")
    assert page.locator("tbody tr").count() == 215
    page.dblclick("th button:has-text('Lines')")
    assert texts(page, "tbody tr:first-child td") == ["file4999.py", "4999", "50%"]
    page.fill("#gates input", "FILE4321")
    assert texts(page, "td") == ["file4321.py", "4321", "79%"]


def test_a_number_that_json_lacks_does_not_blank_the_page(show):
    table = {"title": "t", "columns": ["a", "b"], "rows": [[float("nan"), float("-inf")]]}
    assert texts(show(record({"gate": task(tables=[table])})), "td") == ["NaN", "-Infinity"]


def test_600_tasks_stay_usable(show):
    run = large(600)
    failed = [name for name, one in run["tasks"].items() if one["status"] == "failed"]
    page = show(run)
    assert page.locator("*").count() < 2000
    assert failed and set(failed) <= set(texts(page, ".box .label"))
    bundled = sum(int(text[1:]) for text in texts(page, ".bundle .time"))
    assert bundled + page.locator(".box:not(.bundle)").count() == 600
    page.click(".bundle.blocked")
    assert set(texts(page, ".row .status")) == {"blocked"}
    page.click("text=all 600")
    page.fill("#tasks input", "pack:p199")
    assert [text[1:] for text in texts(page, ".row .name")] == ["pack:p199"]
    page.set_viewport_size({"width": 360, "height": 800})
    assert not overflows(page)


def test_light_and_dark(show):
    page = show(record({}, "invalid", findings=[finding("unknown key", "pipeline.yaml", 2)]))
    assert texts(page, "h1, .message") == ["Could not start", "unknown key"]
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate(red) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red) < 50


def test_the_verdict_shows_without_scripts(show):
    page = show(every_status(), java_script_enabled=False)
    assert page.inner_text("header").split()[:3] == ["Failed", "2", "failed,"]
