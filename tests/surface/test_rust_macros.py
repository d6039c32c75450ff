"""Macros as items, and the items that macros make."""

import pytest
import yaml

from harness import require
from surface import oracles
from surface.ledgers import LEDGER, linked, write

EXPORTING = """
    mod private {
        #[macro_export] macro_rules! deep { () => {} }
        #[cfg_attr(all(), macro_export(local_inner_macros))] macro_rules! either { () => {} }
        macro_rules! local { () => {} }
        pub(crate) use local;
        #[cfg(test)] #[macro_export] macro_rules! only_in_tests { () => {} }
    }
    macro_rules! pass { ($($item:item)*) => { $($item)* }; (other) => {} }
    pass! { #[macro_export] macro_rules! passed { () => {} } }
    #[macro_export] macro_rules! make { () => { $crate::make() } }
    pub fn make() {}
    pub mod tools { pub use crate::deep as renamed; pub use crate::make; }
"""
EXPORTED = ["deep!", "either!", "make", "make!", "passed!", "tools.renamed!"]

GENERATING = """
    macro_rules! id {
        ($(#[$meta:meta])* $v:vis $name:ident($inner:ty) = $start:expr $(, $get:ident)* $(,)?) => {
            $(#[$meta])* $v struct $name($inner);
            impl $name {
                pub const START: $inner = $start;
                $(pub fn $get(&self) -> &$inner { &self.0 })*
                fn private() {}
            }
        };
    }
    id!(#[derive(Clone)] pub Row(Result<u8, ()>) = Ok::<u8, ()>(1), first, r#last,);
    id!(pub(crate) Inner(u8) = 1 + 1, no);
    #[cfg(test)] id!(pub Fake(u8) = 0, no);
    macro_rules! modules {
        [$($module:ident { $($function:ident => $value:literal);+ })|+] => {
            $(pub mod $module { $(pub fn $function() -> i8 { $value })+ })+
        }
    }
    modules![left { a => -1; b => 2 } | right { c => 3 }];
    macro_rules! in_tests { ($($item:item)*) => { $(#[cfg(test)] $item)* } }
    in_tests! { pub use left::{a}; pub fn no() {} }
    macro_rules! getter { ($name:ident) => { pub fn $name(&self) -> $crate::Row { todo!() } } }
    impl Row { getter!(copy); }
"""
GENERATED = ["Row.copy", "Row.first", "Row.last", "crate.left.a", "crate.left.b", "crate.right.c"]


def test_exported_macros_are_listed_under_each_of_their_names(crate):
    crate.write("src/lib.rs", EXPORTING)
    assert crate.inventory("surface") == [f"crate.{name}" for name in EXPORTED]


def test_a_macro_with_one_rule_is_expanded_in_its_file(crate):
    crate.write("src/lib.rs", GENERATING)
    assert crate.inventory("surface") == GENERATED
    write(crate, {})
    verdict = crate.gate("surface")
    assert ([f.location.line for f in verdict.findings], verdict.notes) == (
        [23, 11, 11, 19, 19, 19],
        (),
    )


def test_both_agree_with_rustdoc(crate):
    require("rustdoc")
    crate.write("src/lib.rs", EXPORTING + GENERATING)
    truth = oracles.documented(crate.root)
    assert oracles.disagreement(crate.inventory("surface"), truth) == ([], [])


@pytest.mark.parametrize(
    "definition",
    [
        "macro_rules! m { ($n:ident) => { pub fn $n() {} }; () => {} }",
        "#[cfg(unix)] macro_rules! m { ($n:ident) => { pub fn $n() {} } }"
        " #[cfg(not(unix))] macro_rules! m { ($n:ident) => { pub fn other() {} } }",
        "macro_rules! m { ($n:ident) => { pub fn $unbound() {} } }",
        "macro_rules! m { ($n:ident, more) => { pub fn $n() {} } }",
        "macro_rules! m { ($n:ident) => { pub fn $n } }",
        "macro_rules! m { ($n:ident) => { pub fn $n() {} #[cfg(test)] mod t { use super::$n; } } }",
    ],
)
def test_any_other_macro_is_reported(crate, definition):
    crate.write("src/lib.rs", f"{definition}\nm!(made); pub fn plain() {{}}")
    assert crate.inventory("surface") == ["crate.plain"]
    assert crate.gate("surface").tables[-1].rows == [("the macro m!", "src/lib.rs:2")]


@pytest.fixture
def facade(crate):
    crate.write(
        {
            "Cargo.toml": crate.read("Cargo.toml")
            + '[dependencies]\nprocs.path = "procs"\nbase.path = "base"\nother = "1"',
            "src/lib.rs": "pub use procs::{Builder, traced, sql as query}; pub use base::*;"
            " #[macro_export] macro_rules! make { () => { $crate::make() } } pub fn make() {}",
            "procs/Cargo.toml": '[package]\nname = "procs"\n[lib]\nproc-macro = true',
            "procs/src/lib.rs": """
                #[proc_macro_derive(Builder, attributes(builder))] pub fn derive_builder() {}
                #[proc_macro_attribute] pub fn traced() {}
                #[proc_macro] pub fn sql() {}
                #[proc_macro] pub fn kept_back() {}
            """,
            "base/Cargo.toml": '[package]\nname = "base"',
            "base/src/lib.rs": "mod m { #[macro_export] macro_rules! check { () => {} } }",
        }
    )
    return crate


def test_procedural_macros_and_those_of_other_crates_are_listed(facade):
    names = ["Builder!", "check!", "make", "make!", "query!", "traced!"]
    assert facade.inventory("surface") == [f"crate.{name}" for name in names]
    facade.manifest({"surface": {"uses": "surface", "rust": "procs"}})
    names = ["Builder!", "kept_back!", "sql!", "traced!"]
    assert facade.inventory("surface") == [f"crate.{name}" for name in names]


@pytest.mark.parametrize(
    ("item", "before", "body", "counts"),
    [
        ("make!", "", "demo::make!();", True),
        ("make!", "use demo::make as m;", "assert!(m![]);", True),
        ("make!", "#[macro_use] extern crate demo;", "odd! { => make!() }", True),
        ("make!", "use demo::*; macro_rules! twice { () => { make!() } }", "twice!();", True),
        ("check!", "use demo::*;", "check!();", True),
        ("query!", "", "procs::sql!();", True),
        ("traced!", "#[demo::traced]", "", True),
        ("traced!", "use demo::*; #[traced] fn helper() {}", "helper();", True),
        ("traced!", "struct A; #[demo::traced] impl A {}", "let _ = A;", True),
        ("Builder!", "use demo::Builder;", "#[derive(Clone, Builder)] /* a */ struct A;", True),
        ("Builder!", "#[derive(demo::Builder)] struct A;", "is_send::<A>();", True),
        ("make!", "use demo::*;", "make(); // make!()\n", False),
        ("make!", "use other::make;", "make!();", False),
        ("make!", "use demo::*; macro_rules! make { () => {} }", "make!();", False),
        ("make", "use demo::*;", "make!();", False),
        ("traced!", "#[demo::traced] fn unused() {}", "", False),
        ("Builder!", "#[derive(demo::Builder)] struct A;", 'let _ = "A";', False),
        ("Builder!", "", "#[derive(demo::Builder)] #[cfg(any())] struct A;", False),
    ],
)
def test_a_test_must_invoke_the_macro(facade, item, before, body, counts):
    facade.write("tests/a.rs", f"{before} #[test] fn t() {{ {body} }}")
    assert linked(facade, f"crate.{item}", "tests/a.rs::t") == ([] if counts else ["not-called"])


def test_accept_links_a_unit_test_to_the_macro_and_not_to_what_that_calls(crate):
    crate.write("src/lib.rs", EXPORTING + "#[cfg(test)] mod t { #[test] fn t() { make!() } }")
    crate.accept("surface")
    items = yaml.safe_load(crate.read(LEDGER))["items"]
    assert [name for name in items if "tests" in items[name]] == ["crate.make!"]
