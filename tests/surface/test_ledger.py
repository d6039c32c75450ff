import hashlib
import json
import random

import pytest
import yaml

from harness import codes
from surface.ledgers import LEDGER, tested, write

EXCUSED = {"class": "internal-helper", "reason": "for the bindings"}
TEST = "tests/test_a.py::test_a"


@pytest.fixture
def library(package):
    package.write("src/lib/__init__.py", "def a(): ...\ndef b(): ...\n")
    package.write("tests/test_a.py", "import lib\ndef test_a(): lib.a()\ndef test_nothing(): ...\n")
    write(package, {"lib.a": tested(TEST), "lib.b": EXCUSED})
    return package


def test_a_full_ledger_passes_and_is_recorded(library):
    verdict = library.gate("surface")
    assert (codes(verdict), verdict.passed) == ([], 2)
    facts = dict(verdict.facts)
    assert facts["ledger_sha256"] == hashlib.sha256(library.read(LEDGER).encode()).hexdigest()
    library.write("src/lib/more.py", "def c(): ...")
    assert dict(library.gate("surface").facts)["inventory_sha256"] != facts["inventory_sha256"]


def test_a_new_item_is_named_with_its_line_and_the_yaml_to_paste(library):
    library.write("src/lib/more.py", "x = 1\ndef c(): ...")
    (finding,) = library.gate("surface").findings
    assert (finding.code, str(finding.location)) == ("surface/unclassified", "src/lib/more.py:2")
    assert yaml.safe_load(finding.detail) == {"lib.more.c": tested("FILE::NAME")}


def test_many_unclassified_items_take_a_line_each_and_new_ones_come_first(library):
    names = [f"f{n}" for n in range(11)]
    library.write("src/lib/more.py", "".join(f"def {name}(): ...\n" for name in names))
    library.accept("surface")
    library.write("src/lib/new.py", "def y(): ...\ndef z(): ...")
    findings = library.gate("surface").findings
    lengths = [(f.message.split()[0], str(f).count("\n") + 1) for f in findings]
    assert lengths[:2] == [("lib.new.y", 3), ("lib.new.z", 2)]
    assert lengths[2:] == [(f"lib.more.{name}", 1) for name in sorted(names)]


@pytest.mark.parametrize(
    ("entries", "code"),
    [
        ({"lib.gone": EXCUSED}, "surface/stale"),
        ({"lib.*": EXCUSED}, "surface/stale"),
        ({"lib.b": EXCUSED | {"reason": " "}}, "surface/no-reason"),
        ({"lib.b": EXCUSED | {"class": "internal"}}, "surface/unknown-class"),
        ({"lib.b": {"class": "unclassified"}}, "surface/unclassified"),
        ({"lib.b": EXCUSED | {"tests": [TEST]}}, "surface/not-called"),
        ({"lib.a": tested()}, "surface/no-tests"),
        ({"lib.a": tested(TEST, "tests/test_a.py::test_b")}, "surface/missing-test"),
        ({"lib.a": tested("tests/test_b.py::test_a")}, "surface/missing-test"),
        ({"lib.a": tested("tests/test_a.py")}, "schema/bad-value"),
    ],
)
def test_each_fault_in_an_entry_fails(library, entries, code):
    write(library, {"lib.a": tested(TEST), "lib.b": EXCUSED} | entries)
    assert codes(library.gate("surface")) == [code]


def test_a_repeated_entry_fails_at_its_line(library):
    entry = "  lib.b: {class: introspection, reason: a getter}\n"
    library.write(LEDGER, f"version: 1\nitems:\n  lib.a: {json.dumps(tested(TEST))}\n{entry * 2}")
    (finding,) = library.gate("surface").findings
    assert (finding.code, finding.location.line) == ("surface/duplicate", 5)
    before = library.read(LEDGER)
    assert codes(library.accept("surface")) == ["yaml/duplicate-key"]
    assert library.read(LEDGER) == before


def test_a_class_may_demand_several_kinds_of_evidence(library):
    def judge(**evidence):
        items = {"lib.a": {"class": "numeric", "evidence": evidence}, "lib.b": EXCUSED}
        write(library, items, classes={"numeric": {"needs": ["dense", "masks"]}})
        return codes(library.gate("surface"))

    assert judge(dense=[TEST], masks=[TEST]) == []
    assert judge(dense=[TEST]) == judge(masks=[TEST]) == ["surface/no-evidence"]
    assert judge(dense=[TEST], masks=["tests/test_a.py::test_nothing"]) == ["surface/not-called"]
    assert judge(dense=[TEST], masks=[TEST], other=[TEST]) == ["surface/unknown-evidence"]


def test_an_empty_surface_fails(package):
    package.write("src/lib/__init__.py")
    assert codes(package.gate("surface")) == ["gate/empty"]


def test_with_a_base_it_lists_the_changes(library):
    assert "cannot be listed" in library.gate("surface", base="main").notes[0]
    base = library.commit()
    assert library.gate("surface", base=base).notes == ("the surface is as it was at the base",)
    library.write("src/lib/__init__.py", "def a(): ...\ndef c(): ...\n")
    write(library, {"lib.a": EXCUSED, "lib.c": EXCUSED})
    library.commit()
    assert library.gate("surface", base=base).notes == (
        "added: lib.c",
        "removed: lib.b",
        "reclassified: lib.a (release-tested to internal-helper)",
    )


def test_what_is_remembered_never_changes_the_result(library):
    assert codes(library.gate("surface")) == []
    library.write("tests/test_a.py", "import lib\ndef test_a(): lib.b()\ndef test_nothing(): ...\n")
    assert codes(library.gate("surface")) == ["surface/not-called"]
    (memo,) = (library.box / "kind-cache").iterdir()
    memo.write_bytes(memo.read_bytes().replace(b".b", b".a"))
    assert codes(library.gate("surface")) == ["surface/not-called"]


def test_accept_links_what_it_can_and_leaves_the_rest_red(library):
    (library.root / LEDGER).unlink()
    assert codes(library.gate("surface")) == ["surface/no-ledger"]
    assert codes(library.accept("surface")) == []
    items = yaml.safe_load(library.read(LEDGER))["items"]
    assert items == {"lib.a": tested(TEST), "lib.b": {"class": "unclassified"}}
    assert codes(library.gate("surface")) == ["surface/unclassified"]
    library.write("tests/test_b.py", "from lib import b\nclass TestB:\n def test_b(self): b()")
    library.accept("surface")
    assert codes(library.gate("surface")) == []
    assert library.accept("surface").notes == (f"{LEDGER} is up to date",)


def test_accept_keeps_comments_and_prunes_only_when_asked(library):
    text = """version: 1
items:  # decided in review
  lib.b: {class: compatibility, reason: old}  # until 2.0
  lib.gone: {class: compatibility, reason: older}
  # the last one
  lib.z: {class: compatibility, reason: last}
"""
    library.write({LEDGER: text, "src/lib/__init__.py": "def a(): ...\ndef b(): ...\ndef z(): ..."})
    assert "lib.gone" in library.accept("surface").notes[-1]
    lines = library.read(LEDGER).splitlines()
    assert lines[2].startswith("  lib.a: ") and lines[:2] + lines[3:] == text.splitlines()
    library.accept("surface", "--prune")
    assert library.read(LEDGER).splitlines() == [line for line in lines if "gone" not in line]
    assert codes(library.accept("surface", "--all")) == ["surface/usage"]


def test_accept_gives_each_test_a_line_where_the_entry_would_be_long(library):
    names = [f"test_a_{letter * 30}" for letter in "xy"]
    library.write(
        "tests/test_a.py", "import lib\n" + "".join(f"def {n}(): lib.a()\n" for n in names)
    )
    library.write(LEDGER, "version: 1\nitems:\n  lib.a: {class: unclassified}\n")
    library.accept("surface")
    assert library.read(LEDGER).splitlines()[2:] == [
        "  lib.a:",
        "    class: release-tested",
        "    tests:",
        *(f"      - tests/test_a.py::{name}" for name in names),
        "  lib.b: {class: unclassified}",
    ]


def test_a_comment_stays_above_its_entry_whatever_accept_does_around_it(library):
    forms = [
        " {class: unclassified}",
        " {class: unclassified}  # beside @",
        "\n    class: unclassified  # beside @",
        "  # beside @\n    class: unclassified",
        f"\n    class: release-tested\n    tests:\n      - {TEST}",
        f"\n    class: release-tested\n    tests: [{TEST}]  # beside @",
        "\n    class: compatibility\n    reason: >\n      old",
    ]
    chance = random.Random(2)
    long = f"import lib\ndef test_{'x' * 60}(): lib.a(); lib.c(); lib.e()\n"
    library.write("tests/test_b.py", long + "def test_b(): lib.b()")
    for _ in range(20):
        public, old = chance.sample("abcdef", 4), sorted(chance.sample("abcdef", 4))
        library.write("src/lib/__init__.py", "".join(f"def {name}(): ...\n" for name in public))
        entries = {n: f"  # above @\n  lib.@:{chance.choice(forms)}\n".replace("@", n) for n in old}
        head, tail = chance.choice(["", "  # decided"]), chance.choice(["", "classes: {}\n"])
        before = f"version: 1\nitems:{head}\n{''.join(entries.values())}# the end\n{tail}"
        gap = chance.choice(["", "\n"])
        before = before.replace("  # above", f"{gap}  # above")
        library.write(LEDGER, before)
        library.accept("surface", "--prune")
        after = library.read(LEDGER)
        assert list(yaml.safe_load(after)["items"]) == [f"lib.{n}" for n in sorted(public)], before
        assert f"items:{head}\n" in after and after.endswith(f"# the end\n{tail}"), before
        for name in old:
            assert after.count(f"# above {name}") == 1, before
            if name in public:
                assert f"\n{gap}  # above {name}\n  lib.{name}:" in after, before
                assert (f"# beside {name}" in after) == ("beside" in entries[name]), before
        library.accept("surface")
        assert library.read(LEDGER) == after


def test_accept_guesses_only_where_a_name_is_telling(crate):
    crate.write(
        {
            "src/lib.rs": "pub struct A; impl A { pub fn len(&self) {} pub fn rerank(&self) {}"
            " pub fn slow(&self) {} }",
            "tests/a.rs": "#[test] fn t() { make().len(); make().rerank(); }"
            " #[test] #[ignore] fn u() { demo::A.slow() }",
        }
    )
    crate.accept("surface")
    items = yaml.safe_load(crate.read(LEDGER))["items"]
    assert [name for name in items if "tests" in items[name]] == ["A.rerank"]


def test_it_runs_through_doit_and_the_command_line(library):
    library.write("src/lib/more.py", "def c(): ...")
    assert library.gatewright("inventory", "surface").out.split() == [
        "lib.a",
        "lib.b",
        "lib.more.c",
    ]
    result = library.doit("surface")
    assert result.code == 1 and "src/lib/more.py:1: lib.more.c is not classified" in result.out
