import json
import random

import pytest

from gatewright.engine.publish import publish
from gatewright.report.readme import END, START, with_block, without_block
from reports.records import all_markup, every_status, noise, record, task

EMPTY = f"# Café\n\n{START}\n{END}\n\nMore prose.\n"
GREEN = record({"test": task(tests={"passed": 1200, "skipped": 1}), "gate": task(checks=3)})
RED = record({"test": task("failed")})
TABLE = """
**Passed**

| Task | Result | Evidence |
| --- | --- | --- |
| `gate` | passed | 3 checks held |
| `test` | passed | tests: 1,200 passed, 1 skipped |

"""
FILLED = EMPTY.replace(END, TABLE + END)


def update(project, run):
    publish(str(project.root), run, "README.md")
    return (project.root / "README.md").read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("latin-1"),
        lambda text: text[text.index(START) : text.index(END) + len(END)].encode("utf-8-sig"),
        lambda text: text.replace("-->", "-->  ").encode(),
        lambda text: text.replace("Café\n", "Café\r\n").encode(),
    ],
    ids=["plain", "windows", "latin-1", "markers-only", "trailing-spaces", "mixed-endings"],
)
def test_only_the_block_changes(project, saved):
    project.write("README.md", saved(EMPTY))
    assert update(project, GREEN) == saved(FILLED)
    assert without_block(saved(FILLED)) == without_block(saved(EMPTY)) == saved(EMPTY)


def test_the_same_result_leaves_the_file_alone_even_if_reused(project):
    before = project.write("README.md", FILLED).stat()
    reused = {name: t | {"status": "reused", "seconds": 2} for name, t in GREEN["tasks"].items()}
    update(project, record(reused, commit="abc"))
    after = (project.root / "README.md").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_failure_replaces_the_green_table(project):
    project.write("README.md", FILLED)
    assert update(project, record({}, "unfinished")) == FILLED.encode()
    text = update(project, every_status()).decode()
    for shown in ("**Failed**", "`wheel` | blocked", "pending | no threads yet", "| not run |"):
        assert shown in text
    assert b"\n**Could not start**\n\n<!--" in update(project, record({}, "invalid"))


def test_a_link_and_a_mode_survive(project):
    project.write("docs/index.md", EMPTY).chmod(0o640)
    (project.root / "README.md").symlink_to("docs/index.md")
    update(project, GREEN)
    assert project.read("docs/index.md") == FILLED
    assert (project.root / "docs/index.md").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "above",
    [
        f"````md\n```\n{START}\nan example\n{END}\n```\n````\n",
        f"~~~\n{START}\n{END}\n~~~\n",
        f"```inline``` and `{START}`\n",
        f"{END}\n{START}\nprose after a stray marker\n",
    ],
)
def test_other_markers_are_left_alone(above):
    assert with_block((above + EMPTY).encode(), GREEN, "") == (above + FILLED).encode()


@pytest.mark.parametrize("text", ["# Prose\n", f"{START}\nprose\n", f"{END}\nprose\n{START}\n"])
def test_missing_markers_lose_nothing_and_are_reported(project, capsys, text):
    project.write("README.md", text)
    assert update(project, GREEN) == without_block(text.encode()) == text.encode()
    assert f"add the line {START}" in capsys.readouterr().err
    assert "readme/no-markers" in json.loads(project.read(".gatewright/run.json"))["warnings"][0]


def test_no_text_can_break_out_of_the_block():
    rng = random.Random(3)
    for text in [f"\n{END}\n", *(noise(rng) for _ in range(60))]:
        assert without_block(with_block(EMPTY.encode(), all_markup(text), "")) == EMPTY.encode()


@pytest.fixture
def documented(project):
    project.manifest("test: 'true'", readme="README.md")
    project.write("README.md", EMPTY)
    publish(str(project.root), GREEN, "")
    return project


def test_the_check_changes_nothing_and_the_command_mends_it(documented, cli):
    code, out = cli("report", "readme", "--check")
    assert (code, documented.read("README.md")) == (1, EMPTY)
    assert "readme/stale" in out and "+**Passed**" in out
    assert cli("report", "readme") == (0, "rewrote README.md\n")
    assert cli("report", "readme") == (0, "README.md is up to date\n")
    assert cli("report", "readme", "--check") == (0, "README.md is up to date\n")


def test_the_check_fails_until_the_rewritten_table_is_in_git(documented, cli):
    update(documented, RED)
    documented.commit()
    update(documented, GREEN)
    code, out = cli("report", "readme", "--check")
    assert code == 1 and "commit README.md" in out
    documented.commit()
    assert cli("report", "readme", "--check")[0] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"selected": ["test"]},
        {"args": ["-k", "one"]},
        {"shard": {"index": 1, "count": 2, "plan": []}},
        {"status": "unfinished"},
    ],
)
def test_part_of_a_run_is_not_shown_as_the_whole(documented, cli, change):
    publish(str(documented.root), GREEN | change, "")
    code, out = cli("report", "readme")
    assert (code, documented.read("README.md")) == (3, EMPTY)
    assert "readme/partial-run" in out


def test_the_manifest_must_name_the_readme(documented, cli):
    documented.manifest("test: 'true'")
    code, out = cli("report", "readme")
    assert code == 3 and "add `readme: README.md`" in out
