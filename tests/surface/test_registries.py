import pytest

from harness import codes
from surface.ledgers import tested, write


@pytest.fixture
def registry(project):
    project.manifest({"surface": {"uses": "surface"}})
    return project


@pytest.mark.parametrize(
    ("origin", "file", "source"),
    [
        ("enum", "a.rs", "enum X { /// no\n a(u8), #[cfg(test)] c, #[default] b { x: u8 } }"),
        ("enum", "a.py", "class X(Enum):\n 'doc'\n a = 1\n b = auto()\n _c = 3\n def f(s): d = 1"),
        ("enum", "a.py", "X = Literal['a', 'b']"),
        ("enum", "a.ts", "export const enum X { a = 1, /* no */ 'b' }"),
        ("enum", "a.ts", "type X = 'a' | 'b'"),
        ("table", "a.rs", 'const X: &[(&str, &str)] = &[("a", "no"), // "c"\n ("b", "no")];'),
        ("table", "a.rs", 'static X: Map = phf_map! { "a" => "no", "b" => f(1, "no"), };'),
        ("table", "a.py", "X: dict = {'a': 'no'} | dict(b=1)\ndef f(): X = ['c']"),
        ("table", "a.py", "X = frozenset(['a'])\nX |= {'b'}"),
        ("table", "a.ts", "export const X = { a: 'no', b() { return 'no' } } as const"),
    ],
)
def test_enums_and_tables(registry, origin, file, source):
    registry.write(file, source)
    write(registry, {}, registries={"r": {origin: f"{file}::X"}})
    assert registry.inventory("surface") == ["r.a", "r.b"]


def test_a_pattern_skips_comments_and_places_each_value(registry):
    registry.write("src/a.rs", 'verbs!(Rank { "a",\n// "old",\n "b", "a" });\nlet x = "c";')
    settings = {
        "within": r"verbs!\((?P<verb>\w+) \{[^}]*",
        "pattern": r'"(\w+)"',
        "files": "src/*.rs",
    }
    write(registry, {}, registries={"r": settings | {"id": "{verb:lower}.{value}"}})
    found = [(f.message.split()[0], f.location.line) for f in registry.gate("surface").findings]
    assert found == [("rank.a", 1), ("rank.b", 3)]


def test_a_value_needs_a_test_that_runs(registry):
    registry.write("tests/test_a.py", "def test_all(): ...\ndef helper(): ...")
    registries = {"c": {"command": "printf 'a\\r\\n\\n'", "count": 1}, "d": {"values": ["b"]}}
    items = {"c.a": tested("tests/test_a.py::test_all"), "d.b": tested("tests/test_a.py::helper")}
    write(registry, items, registries=registries)
    verdict = registry.gate("surface")
    assert (codes(verdict), verdict.passed) == (["surface/not-a-test"], 1)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"values": ["a"], "count": 2}, "surface/count"),
        ({"values": ["a", "a"]}, "surface/duplicate"),
        ({"values": ["a"], "command": "echo a"}, "surface/registry"),
        ({"values": ["a"], "id": "{other}"}, "surface/registry"),
        ({"command": "echo a; exit 1"}, "surface/registry"),
        ({"command": "true"}, "surface/registry"),
        ({"files": "a.py", "pattern": "("}, "surface/registry"),
        ({"enum": "a.py::Absent"}, "surface/registry"),
        ({"table": "a.py::SPREAD"}, "surface/unparsable"),
        ({"table": "a.py::MADE"}, "surface/unparsable"),
        ({"table": "a.py::FILTERED"}, "surface/unparsable"),
        ({"table": "broken.py::X"}, "surface/unparsable"),
    ],
)
def test_a_registry_that_cannot_be_trusted_fails(registry, settings, code):
    registry.write(
        "a.py", "SPREAD = ['a', *more]\nMADE = load()\nFILTERED = [x for x in ['a'] if f(x)]"
    )
    registry.write("broken.py", "X = ['a' 1 2]")
    write(registry, {"r.a": {"class": "introspection", "reason": "x"}}, registries={"r": settings})
    assert codes(registry.gate("surface")) == [code]
