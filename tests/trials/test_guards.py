import ast
import random
import textwrap

import pytest

from gatewright.kinds.mutation import shortcut
from gatewright.model.findings import Refusal
from gatewright.readers import guards, syntax

FILES = {"python": "a.py", "rust": "a.rs", "typescript": "a.ts", "tsx": "a.js"}


def found(source, language, errors=()):
    """Each guard's name, once it is sure that its mutant still parses."""
    source = textwrap.dedent(source).encode()
    assert not syntax.parse(source, language).root_node.has_error
    every = guards.find(source, FILES[language], errors)
    for guard in every:
        mutant = guard.edit.applied(source)
        assert mutant != source
        assert not syntax.parse(mutant, language).root_node.has_error, mutant
    return [guard.name for guard in every]


def in_function(body, language):
    if language == "python":
        source = "def f():\n" + textwrap.indent(body, "    ")
    else:
        source = f"{'fn f() -> bool' if language == 'rust' else 'function f()'} {{ {body} }}"
    return [name.removeprefix("f::") for name in found(source, language)]


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("if a: raise E", ["a -> false"]),
        ("if a or b: raise E", ["a or b -> false", "a -> false", "b -> false"]),
        ("if not (a and b): raise E", ["not (a and b) -> false", "a -> true", "b -> true"]),
        ("if a: pass\nelif b: pass\nelse: raise E", ["b -> true"]),
        ("if a: return x\n# why\nraise E", ["a -> true"]),
        ("if (n := g()): sys.exit(1)", ["n := g() -> false"]),
        ("if a: return ValueError('no')", ["a -> false"]),
        ("assert a, 'why'", ["a -> true"]),
        ("assert 0 <= a < n", ["0 <= a < n -> true", "a < n -> true", "0 <= a -> true"]),
        ("return a == 1 and g(b)", ["a == 1 -> true", "g(b) -> true"]),
        ("return g(a) and g(b)", ["g(a) -> true", "g(b) -> true"]),
        ("return all([a, *b, c])", ["a -> true", "c -> true"]),
        ("return any(x < 0 or x > 9 for x in a)", ["x < 0 -> false", "x > 9 -> false"]),
        ("if a: return False\nreturn same(b)", ["a -> false", "same(b) -> true"]),
        ("if a: return True\nreturn bad(b)", ["a -> false", "bad(b) -> false"]),
        ("if a: return False\nreturn True", ["a -> false"]),
        ("ok = a > 0 and b\nassert ok", ["a > 0 -> true", "b -> true", "ok -> true"]),
        ("ok = True\nok &= a == b\nreturn ok", ["a == b -> true"]),
        ("match a:\n  case 1 if b: raise E\n  case _: raise E", ["b -> false"]),
        ("if a: raise E\nif a: raise F", ["a -> false", "a -> false #2"]),
        ("return name or 'default'", []),
        ("if a: log.error('x')", []),
        ("if a:\n  if b: pass\n  x = 'raise'", []),
        ("if __name__ == '__main__': sys.exit(main())", []),
        ("assert False", []),
    ],
)
def test_python(body, names):
    assert in_function(body, "python") == names


@pytest.mark.parametrize(
    ("body", "names"),
    [
        (
            "if a { return Err(E); } x",
            [
                "a -> false",
            ],
        ),
        ('if a || b { bail!("no") }', ["a || b -> false", "a -> false", "b -> false"]),
        ("if a { Ok(()) } else { Err(E) }", ["a -> true"]),
        ("if a { return Ok(1); } Err(E)", ["a -> true"]),
        ("if let Some(e) = a { return Err(e); }", ["let Some(e) = a -> false"]),
        ("if let S(e) = a && b { panic!() } else { g() }", ["b -> true"]),
        ("match a { n if n > 3 => Err(E), _ => Err(F) }", ["n > 3 -> false"]),
        ('assert!(a && b, "{}", c);', ["a && b -> true", "a -> true", "b -> true"]),
        ("ensure!(g::<A, B>(x), E);", ["g::<A, B>(x) -> true"]),
        ("debug_assert_eq!(a, b);", ["debug_assert_eq!(a, b) -> true"]),
        ("if a { return false; } b == c", ["a -> false", "b == c -> true"]),
        ("return a.iter().all(|x| { *x && b });", ["*x -> true", "b -> true"]),
        ('println!("{}", a && b); assert!(); if a { g(); }', []),
    ],
)
def test_rust(body, names):
    assert in_function(body, "rust") == names


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("if (a) throw new E()", ["a -> false"]),
        ("if (a || b) { throw e }", ["a || b -> false", "a -> false", "b -> false"]),
        ("if (a ?? b) { g() } else { return reject(e) }", ["a ?? b -> true"]),
        ("if (a) return next(new TypeError('x'))", ["a -> false"]),
        ("if (a) return x; throw e", ["a -> true"]),
        ("assert.ok(a, 'why'); assert.equal(a, b)", ["a -> true", "assert.equal(a, b) -> true"]),
        ("return a === 1 && b", ["a === 1 -> true", "b -> true"]),
        ("return xs.every((x) => x > 0 && x < 9)", ["x > 0 -> true", "x < 9 -> true"]),
        ("return user && user.name", []),
        ("g(); xs.filter((x) => x > 0)", []),
    ],
)
def test_typescript(body, names):
    assert in_function(body, "typescript") == names


def test_names_hold_the_scope_and_no_line():
    python = "class A:\n  def f(self) -> bool:\n    return a or b\nassert c"
    assert found(python, "python") == ["A.f::a -> false", "A.f::b -> false", "<top>::c -> true"]
    assert found("impl A { fn f() { assert!(a); } }", "rust") == ["A.f::a -> true"]
    assert found("const ok = (n) => n > 0", "tsx") == ["ok::n > 0 -> true"]


def test_rust_tests_are_not_mutated():
    source = """
        #[cfg(test)]
        // the tests
        mod tests { fn g() { assert!(a); } }
        #[tokio::test] #[ignore] async fn t() { assert!(b); }
        mod more { #![cfg(test)] fn g() { assert!(c); } }
        #[cfg(not(test))] fn f() { assert!(d); }
    """
    assert found(source, "rust") == ["f::d -> true"]


def test_a_project_names_its_own_way_to_reject():
    source = "if a:\n    problems.append('x')"
    assert found(source, "python") == []
    assert found(source, "python", ["problems.append("]) == ["<top>::a -> false"]


def test_a_file_saved_on_windows_gives_the_same_guards():
    clean = "def é(a):\n    if a == 'é' or not a:\n        return False\n    return True\n".encode()
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")
    plain, windows = (guards.find(source, "a.py") for source in (clean, saved))
    assert len(plain) == 3
    assert [g[:3] for g in windows] == [g[:3] for g in plain]
    for guard in windows:
        ast.parse(guard.edit.applied(saved))


def test_a_very_long_condition_needs_no_recursion():
    source = "assert " + " and ".join(f"a{n}" for n in range(3000))
    assert len(guards.find(source.encode(), "a.py")) == 3001


def test_a_condition_nested_past_the_limit_is_refused():
    def nested(depth):
        return b"\nassert " + b"(a and " * depth + b"b" + b")" * depth

    assert len(guards.find(nested(40), "a.py")) == 81
    assert guards.find(nested(40), "a.txt") == []
    with pytest.raises(Refusal, match=r"a\.py:2: this condition is nested over 40 deep"):
        guards.find(nested(10_000), "a.py")


def condition(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["a", "b", "c", "a == b", "a <= b < c", "not c"])
    joined = rng.choice([" and ", " or "]).join(condition(rng, depth - 1) for _ in range(2))
    return rng.choice(["{}", "({})", "not ({})", "all([{}, b])"]).format(joined)


class Probe:
    active, decided = -1, frozenset()

    def saw(self, number, answer, value):
        self.decided |= {number} if bool(value) is not answer else set()
        return value


def outcome(code, probe, values):
    try:
        exec(code, {"probe": probe, **dict(zip("abc", values, strict=True))})
    except KeyError:
        return "raised"
    return "passed"


@pytest.mark.parametrize("seed", range(25))
def test_the_switched_source_behaves_as_each_mutant_does(seed):
    source = f"if {condition(random.Random(seed), 3)}: raise KeyError".encode()
    edits = [guard.edit for guard in guards.find(source, "a.py")]
    switched = compile(shortcut.rewrite(source, list(enumerate(edits)), b"probe"), "", "exec")
    mutants = [compile(edit.applied(source), "", "exec") for edit in edits]
    for values in [(n & 1, n >> 1 & 1, n >> 2) for n in range(12)]:
        survey, original = Probe(), outcome(source, None, values)
        assert outcome(switched, survey, values) == original
        for number, mutant in enumerate(mutants):
            probe = Probe()
            probe.active = number
            assert outcome(switched, probe, values) == outcome(mutant, None, values)
            assert number in survey.decided or outcome(mutant, None, values) == original
