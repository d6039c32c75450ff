import pytest

from harness import codes


def gate(project, **settings):
    project.manifest({"assets": {"uses": "catalog", **settings}})
    return project.gate("assets")


def listing(project, text, files, name="CREDITS.md", **settings):
    project.write(dict.fromkeys(files, "x") | {name: text})
    verdict = gate(project, files="**/*.png", listed_in=name, **settings)
    return [(finding.code, str(finding.location)) for finding in verdict.findings]


@pytest.mark.parametrize(
    "text",
    [
        "data.png",
        "img/a.png",
        "a.png.bak",
        "a.png/b",
        "A.png",
        "https://example.org/a.png",
        "[source](https://example.org/a.png)",
        "<!-- a.png -->",
        "text <!-- a.png -->",
        "```\na.png\n```",
        "`my a.png`",
        "[a.png](data.png)",
        "| File | From |\n| - | - |\n| data.png | a.png |",
    ],
)
def test_only_the_exact_path_lists_a_file(project, text):
    assert ("catalog/unlisted", "a.png") in listing(project, text, ["a.png", "data.png"])


@pytest.mark.parametrize("name", ["img/__a__.png", "img/café (2), old.png"])
@pytest.mark.parametrize(
    "row",
    [
        "| File | By |\n| - | - |\n| {} | me |",
        "| By | File |\n| - | - |\n| me | `{}` |",
        "- **./{}**: mine",
        "The logo ({}) is mine, as are all *.png and .png files.",
        "# Art\n\nSee\n{}.",
        "[logo](<{}#top>)",
        "![logo][1]\n\n[1]: </{}>",
        '<p>\n<img src="{}"> by me\n</p>',
    ],
)
def test_the_ways_that_people_list_a_file(project, row, name):
    saved = b"\xef\xbb\xbf" + row.format(name).replace("\n", "\r\n").encode()
    assert listing(project, saved, [name]) == []


def test_plain_text_and_decomposed_accents(project):
    files = ["cafe\u0301.png", "b.png"]
    assert listing(project, 'file,by\n"caf\u00e9.png",me\n    b.png;you', files, "NOTICE") == []


def test_one_row_is_one_file_from_the_documents_folder_or_the_root(project):
    files = ["a.png", "docs/a.png", "b.png"]
    assert listing(project, "a.png b.png", files, "docs/C.md") == [("catalog/unlisted", "a.png")]


def test_a_stale_row_fails_at_its_line(project):
    text = "| File | From |\n| - | - |\n| a.png | their.png |\n| gone.png | |\n\nsee\n`old.png`"
    found = listing(project, text, ["a.png"])
    assert found == [("catalog/stale", "CREDITS.md:4"), ("catalog/stale", "CREDITS.md:7")]


def test_named_columns_must_be_filled(project):
    text = "| File | **Licence** |\n| - | - |\n| a.png | [MIT](https://x.org) |\n| b.png | |"
    found = listing(project, text, ["a.png", "b.png"], columns="licence")
    assert found == [("catalog/incomplete", "CREDITS.md:4")]


def test_ignored_files_need_no_row_and_nothing_at_all_fails(project):
    project.write({".gitignore": "build", "build/x.png": "x"})
    assert [code for code, _ in listing(project, "", [])] == ["catalog/no-files"]
    assert listing(project, "a.png build/x.png", ["a.png"]) == []
    assert project.inventory("assets") == ["a.png"]
    assert codes(gate(project, files="*.png", listed_in="NOPE.md")) == ["input/unreadable"]
    assert codes(gate(project, files="*.png")) == ["catalog/settings"]


INDEX = "[One](one/README.md#top), [two](./two/), [up](../README.md), [web](https://x.org/a)\n"


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({}, []),
        ({"t/g/one/README.md": " \n"}, [("no-companion", "t/g/one/test.ts")]),
        ({"t/g/new/test.ts": "x"}, [("no-companion", "t/g/new/test.ts")]),
        ({"t/g/README.md": "one/README.md [two](two)"}, [("unlinked", "t/g/README.md")]),
        ({"t/g/README.md": INDEX + "[x](gone/README.md)"}, [("stale", "t/g/README.md:2")]),
        (
            {"t/g/README.md": INDEX + "[x](old)", "t/g/old/README.md": "x"},
            [("stale", "t/g/README.md:2")],
        ),
        ({"u/test.ts": "x", "u/README.md": "x"}, [("no-index", "u/README.md")]),
    ],
)
def test_a_readme_beside_each_scenario_that_its_index_links_to(project, change, wanted):
    project.write(
        {f"t/g/{s}/{name}": "x" for s in ("one", "two") for name in ("test.ts", "README.md")}
    )
    project.write({"t/README.md": "x", "t/g/README.md": INDEX} | change)
    verdict = gate(project, files="**/test.ts", companion="README.md", index="README.md")
    assert [(f.code.removeprefix("catalog/"), str(f.location)) for f in verdict.findings] == wanted


def test_a_companion_named_after_its_file(project):
    project.write({"d/a.csv": "x", "d/a.csv.license": "x", "d/a.md": "x", "all.md": "[a](d/a.md)"})
    assert codes(gate(project, files="d/*.csv*", companion="$NAME.license")) == []
    assert codes(gate(project, files="d/*.csv", companion="$STEM.md", index="./all.md")) == []


@pytest.mark.parametrize(
    ("link", "wanted"),
    [
        ("../../../outside.md", []),
        ("helpers/README.md", []),
        ("old/notes.md", []),
        ("gone.md", ["catalog/stale"]),
    ],
)
def test_an_index_may_link_to_other_things_that_exist(project, link, wanted):
    names = ("one/test.ts", "one/README.md", "helpers/README.md", "old/notes.md")
    project.write({f"t/{name}": "x" for name in names} | {"t/README.md": f"[a](one) [b]({link})"})
    files = ["t/*/test.ts", "!t/helpers"]
    assert codes(gate(project, files=files, companion="README.md", index="README.md")) == wanted
