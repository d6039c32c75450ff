import pytest

from harness import codes, require
from surface.ledgers import linked, tested, write

LIBRARY = """
    pub struct Engine; pub struct View { pub engine: Engine } pub struct Shared(Engine);
    pub type Result<T> = std::result::Result<T, ()>;
    pub const ENGINE: Engine = Engine;
    pub enum Mode { Fast }
    impl Mode { pub fn rank(&self) {} }
    impl Engine {
        pub fn new() -> Self { Engine }
        pub fn rank(&self) -> u8 { 1 }
        pub fn view(&self) -> Result<View> { Ok(View { engine: Engine }) }
        pub async fn later(&self) -> View { View { engine: Engine } }
        pub fn outer(&self) -> u8 { self.rank() }
    }
    impl View { pub fn rank(&self) -> u8 { 2 } }
    impl std::ops::Deref for Shared { type Target = Engine; fn deref(&self) -> &Engine { &self.0 } }
    pub trait Shape { fn area(&self) -> u8 { 0 } }
    impl Shape for Engine {}
    pub fn free() {}
    pub mod net { pub fn free() {} }
"""
HELPERS = """
    use demo::*;
    fn helper(e: &Engine) { deeper(e) }
    fn deeper(e: &Engine) { e.rank(); deeper(e) }
    fn pair() -> (std::sync::Arc<Engine>, View) { todo!() }
    struct Fixture; impl Fixture { fn drive(&self) { Engine.rank(); } fn area(&self) {} }
    macro_rules! check { ($e:expr) => { assert!($e.rank() > 0) } }
"""


def judge(crate, body, item="Engine.rank", attributes="#[test]"):
    crate.write(
        {"src/lib.rs": LIBRARY, "tests/api.rs": f"{HELPERS}{attributes} fn t() {{ {body} }}"}
    )
    return linked(crate, item, "tests/api.rs::t")


@pytest.mark.parametrize(
    "body",
    [
        "Engine::new().rank();",
        "let e = Engine::new(); assert_eq!(vec![e.rank(); 2], [1, 1]);",
        "let e = Engine::new(); select! { x = e.rank() => {} }",
        "Engine::rank(&ENGINE);",
        "<Engine>::rank(&Engine);",
        "[Engine].iter().map(Engine::rank);",
        "helper(&Engine);",
        "Fixture.drive();",
        "check!(Engine);",
        "fn inner() { Engine.rank(); } inner();",
        "Engine.view().unwrap().engine.rank();",
        "let (e, _) = pair(); e.rank();",
        "let s: Shared = make(); s.rank();",
        "let v = Engine.view()?; for v in unknown() { v.rank(); }",
        "let v = Engine.view()?; match x { Some(v) if v.rank() > 0 => {} }",
        "use demo::Engine as E; E::new().rank();",
    ],
)
def test_a_call_counts(crate, body):
    assert judge(crate, body) == []


@pytest.mark.parametrize(
    "body",
    [
        "// Engine::new().rank();\n",
        'let _ = "Engine::new().rank()"; println!("{}", r#"e.rank()"#);',
        'odd! { => "e.rank()" }',
        "stringify!(Engine::new().rank());",
        "let _ = Engine::rank;",
        "Engine::new().outer();",
        "Engine::new().view().unwrap().rank();",
        "let v = Engine::new().view().map_err(drop)?; assert!(v.rank() > 0);",
        "let v = Engine.view()?; odd! { => v.rank() }",
        "if let Ok(v) = Engine.view() { v.rank(); }",
        "Engine.later().await.rank();",
        "let (_, v) = pair(); (&v).clone().rank();",
        "let f = |v: &View| v.rank();",
        "let v = Box::new(View { engine: Engine }); v.rank();",
        "Mode::Fast.rank(); vec![1].rank(); std::collections::HashMap::new().rank();",
        "fn unused() { Engine.rank(); }",
        "return; Engine.rank();",
        "if false { Engine.rank(); }",
        "#[cfg(not(test))] Engine.rank();",
    ],
)
def test_what_is_no_call_of_it_does_not(crate, body):
    assert judge(crate, body) == ["not-called"]


@pytest.mark.parametrize(
    ("item", "body", "expected"),
    [
        ("crate.free", "free();", []),
        ("crate.free", "net::free();", ["not-called"]),
        ("crate.net.free", "use demo::net::*; free();", []),
        ("crate.free", "let free = || 1; free();", ["not-called"]),
        ("crate.free", "x.free();", ["not-called"]),
        ("Shape.area", "Engine.area();", []),
        ("Shape.area", "<Engine as Shape>::area(&Engine);", []),
        ("Shape.area", "Fixture.area();", ["not-called"]),
    ],
)
def test_functions_and_trait_methods_are_resolved(crate, item, body, expected):
    assert judge(crate, body, item) == expected


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('#[tokio::test(flavor = "multi_thread")] async', []),
        ("#[rstest] #[case(1)]", []),
        ("#[test] #[cfg_attr(miri, ignore)] #[should_panic]", []),
        ('#[cfg(feature = "extra")] #[test]', []),
        ("", ["not-a-test"]),
        ("// #[test]\n", ["not-a-test"]),
        ('#[ignore = "slow"] #[test]', ["skipped"]),
        ("#[test] #[cfg_attr(test, ignore)]", ["skipped"]),
        ("#[cfg(any())] #[test]", ["skipped"]),
        ('#[cfg(feature = "absent")] #[test]', ["skipped"]),
    ],
)
def test_attributes_decide_whether_it_runs(crate, attributes, expected):
    assert judge(crate, "Engine.rank();", attributes=attributes) == expected


TEST = "#[test] fn t() { demo::free() }"


@pytest.mark.parametrize(
    ("file", "files", "cargo", "expected"),
    [
        ("tests/it/part.rs", {"tests/it/main.rs": "mod part;"}, "", []),
        ("tests/it/part.rs", {"tests/it/main.rs": "#[cfg(not(test))] mod part;"}, "", ["skipped"]),
        ("tests/it/part.rs", {"tests/it/main.rs": ""}, "", ["not-a-test"]),
        ("shared/a.rs", {"tests/a.rs": '#[path = "../shared/a.rs"] mod a;'}, "", []),
        ("checks/a.rs", {}, '[[test]]\nname = "a"\npath = "checks/a.rs"', []),
        ("tests/a.rs", {}, '[[test]]\nname = "a"\nharness = false', ["not-a-test"]),
        ("examples/a.rs", {}, "", ["not-a-test"]),
    ],
)
def test_a_target_must_include_the_file(crate, file, files, cargo, expected):
    crate.write({"src/lib.rs": "pub fn free() {}", file: TEST, **files})
    crate.write("Cargo.toml", crate.read("Cargo.toml") + cargo)
    assert linked(crate, "crate.free", f"{file}::t") == expected


def test_unit_tests_are_named_by_their_modules_where_that_is_needed(crate):
    crate.write(
        "src/lib.rs",
        """
        pub fn free() {}
        fn production() { free() }
        #[cfg(test)] mod a {
            use super::*;
            #[test] fn t() { free() }
            #[test] fn u() { production() }
        }
        #[cfg(test)] mod b {
            #[test] fn t() {}
            proptest! { #[test] fn p(x in 0..9u8) { crate::free() } }
            #[fixture] fn ready() { crate::free() }
            #[rstest] fn r(ready: ()) {}
        }
        """,
    )
    outcomes = {
        n: linked(crate, "crate.free", f"src/lib.rs::{n}")
        for n in ("a::t", "p", "r", "b::t", "t", "u")
    }
    assert list(outcomes.values()) == [[], [], [], ["not-called"], ["missing-test"], ["not-called"]]


def test_with_from_it_must_have_passed_under_nextest(crate):
    require("cargo", "cargo-nextest")
    crate.write(
        {
            "src/lib.rs": "pub fn free() {}\n"
            "#[cfg(test)] mod tests { #[test] fn t() { super::free() } }",
            "tests/api.rs": """
                #[test] fn good() { demo::free() }
                #[test] fn bad() { demo::free(); panic!() }
                #[test] #[cfg(feature = "extra")] fn t() { demo::free() }
            """,
            ".config/nextest.toml": '[profile.default.junit]\npath = "junit.xml"',
        }
    )
    run = "cargo nextest run --offline --no-fail-fast"
    test = {"run": run, "reports": {"junit": "target/nextest/default/junit.xml"}}
    crate.manifest({"test": test, "surface": {"uses": "surface", "rust": ".", "from": "test"}})
    assert crate.context("surface").run(run).code == 100
    links = ["src/lib.rs::t", "tests/api.rs::good", "tests/api.rs::bad", "tests/api.rs::t"]
    write(crate, {"crate.free": tested(*links)})
    verdict = crate.gate("surface")
    assert codes(verdict) == ["surface/not-passed"] * 2
    assert [finding.message for finding in verdict.findings] == [
        "crate.free: tests/api.rs::bad failed in test",
        "crate.free: tests/api.rs::t is not in the report of test",
    ]
