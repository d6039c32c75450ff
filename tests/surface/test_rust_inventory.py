import random

import pytest

from gatewright.readers import syntax
from gatewright.readers.symbols.rust.skeleton import skeleton
from harness import codes, require
from surface import oracles
from surface.ledgers import write

CRATE = {
    "src/lib.rs": r"""
        //! pub fn in_a_comment() {}
        extern crate self as me;
        mod private;
        pub mod net;
        #[path = "elsewhere/odd.rs"]
        pub mod moved;
        pub mod inline { pub mod deep; }
        #[cfg(test)]
        pub mod tests { pub fn test_only() {} impl crate::Engine { pub fn fake() {} } }
        pub use private::{helper as renamed, Inner as Outer, globbed::*, Kind::*};
        pub use me::net::{self as network, connect};
        pub struct Engine<T = ()>(pub T);
        type Alias = Engine<u8>;
        impl Alias { pub fn through_alias(&self) {} }
        impl<T> Engine<T> where T: Fn() -> u8 {
            /* pub fn commented() { /* nested */ } */
            pub const fn constant() -> [u8; 2] { [b'{', 0] }
            pub async fn later(&self) -> &'static str { r#"}" pub fn in_a_string() {"# }
            pub unsafe extern "C" fn risky() {}
            pub fn r#type<'a>(&'a self) -> char { let _ = r####""}"###"####; 'é' }
            #[cfg(feature = "extra")] pub fn gated() {}
            #[cfg(any(test, feature = "extra"))] pub fn either() {}
            #[cfg(all(test, feature = "extra"))] pub fn both() {}
            #[cfg(not(test))] pub fn release() {}
            #[cfg_attr(all(), cfg(any()))] pub fn never() {}
            #[doc(hidden)] pub fn hidden() {}
            pub(crate) fn restricted() {}
            fn private() {}
        }
        impl Clone for Engine { fn clone(&self) -> Self { Engine(()) } }
        pub trait Shape { fn area(&self) -> u8; fn twice(&self) -> u8 { 2 } }
        impl dyn Shape { pub fn boxed(&self) {} }
        extern "C" { pub fn foreign(); }
        pub struct Size<const N: usize>;
        pub fn pattern(Engine { 0: a }: Engine<u8>) -> Size<{ 1 + 1 }> { let _ = a; Size }
        fn local() { struct Local; impl Local { pub fn no() {} }
            impl Engine { pub fn from_a_body() {} } }
        const _: () = { impl Engine { pub fn from_a_const() {} } };
    """,
    "src/private.rs": """
        pub fn helper() {}
        pub fn unreachable() {}
        pub struct Inner;
        pub struct Unreachable;
        impl Unreachable { pub fn no() {} }
        pub enum Kind { A }
        use crate::Engine as Renamed;
        impl Renamed { pub fn elsewhere() {} }
        impl Inner { pub fn method() {} }
        pub mod globbed { use super::*; pub use crate::*; pub fn starred() {}
            pub(super) fn no() {} }
    """,
    "src/net/mod.rs": """
        pub fn connect() {}
        pub fn listen() {}
        pub struct Engine;
        impl Engine { pub fn namesake() {} }
    """,
    "src/elsewhere/odd.rs": "pub mod child;",
    "src/elsewhere/child.rs": "pub fn found() {}",
    "src/inline/deep.rs": "pub fn found() {}",
    "src/orphan.rs": "pub fn orphan() {}",
}
ENGINE = "constant either elsewhere from_a_body from_a_const gated hidden later release risky"
IDS = [
    *(f"Engine.{name}" for name in f"{ENGINE} through_alias type".split()),
    "Outer.method",
    "Shape.area",
    "Shape.boxed",
    "Shape.twice",
    "crate.connect",
    "crate.foreign",
    "crate.inline.deep.found",
    "crate.moved.child.found",
    "crate.net.listen",
    "crate.pattern",
    "crate.renamed",
    "crate.starred",
    "net.Engine.namesake",
]


def test_it_lists_what_users_can_reach(crate):
    crate.write(CRATE)
    assert crate.inventory("surface") == IDS


def test_it_agrees_with_rustdoc(crate):
    require("rustdoc")
    crate.write(CRATE)
    truth = oracles.documented(crate.root, "--cfg", 'feature="extra"')
    # The JSON does not tie an `impl dyn Trait` to its trait.
    assert oracles.disagreement(crate.inventory("surface"), truth) == ([], ["Shape.boxed"])


def test_files_with_a_byte_order_mark_and_crlf_give_the_same(crate):
    for file in crate.write(CRATE):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert crate.inventory("surface") == IDS
    write(crate, {})
    places = {f.message.split()[0]: str(f.location) for f in crate.gate("surface").findings}
    assert places["Engine.risky"] == "src/lib.rs:19"


def test_reexports_cross_the_workspace(project):
    project.manifest({"surface": {"uses": "surface", "rust": "api"}})
    project.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["*"]\nexclude = ["manifests"]\n'
            '[workspace.dependencies]\nbase = {path = "core", package = "my-core"}',
            "api/Cargo.toml": '[package]\nname = "api"\n[dependencies]\nbase.workspace = true\n'
            'more = {path = "../more"}\nserde = "1"',
            "api/src/lib.rs": """
                pub use base::{Id, tools::*}; pub use other_name::extra; pub use serde::Value;
                pub mod old { pub use inner::from_the_root; }
                mod inner { pub fn from_the_root() {} }
                pub type Handle = ::base::Raw;
            """,
            "core/Cargo.toml": '[package]\nname = "my-core"',
            "core/src/lib.rs": """
                pub struct Id; pub struct Raw; pub struct NotExported; mod imp;
                pub mod tools { pub fn tool() {} fn private() {} }
            """,
            "core/src/imp.rs": "impl crate::Id { pub fn get() {} }"
            " impl super::Raw { pub fn raw() {} }"
            " impl crate::NotExported { pub fn no() {} }",
            "more/Cargo.toml": '[package]\nname = "more"\n'
            '[lib]\nname = "other_name"\npath = "x.rs"',
            "more/x.rs": "pub fn extra() {}",
        }
    )
    ids = ["Handle.raw", "Id.get", "crate.extra", "crate.old.from_the_root", "crate.tool"]
    assert project.inventory("surface") == ids
    assert "a re-export from serde" in project.gate("surface").notes[0]


def test_a_type_that_users_get_but_cannot_name_counts(crate):
    crate.write(
        "src/lib.rs",
        """
        mod m {
            pub struct Returned { pub field: Field, secret: Secret }
            pub struct Field; pub struct Secret; pub struct Passed; pub struct Held;
            pub type Outcome = Result<Returned, ()>;
            pub trait Sealed { fn seal(); }
            impl Returned { pub fn a() {} } impl Field { pub fn b() {} }
            impl Secret { pub fn c() {} } impl Passed { pub fn d() {} } impl Held { pub fn e() {} }
        }
        pub enum Choice { Secret(m::Held) }
        pub trait Open: m::Sealed {}
        pub fn make(_: impl Fn(&m::Passed)) -> m::Outcome { todo!() }
        """,
    )
    assert crate.inventory("surface") == [
        "Field.b",
        "Held.e",
        "Passed.d",
        "Returned.a",
        "crate.make",
    ]


def test_macros_that_may_generate_items_are_reported(crate):
    crate.write(
        "src/lib.rs",
        """
        macro_rules! getter { ($n:ident) => { pub fn $n() {} }; () => {} }
        macro_rules! marker { ($t:ty) => { impl Copy for $t {} } }
        #[derive(Clone, Builder)] #[builder(setter(into))] pub struct A;
        impl A { getter!(x); #[inline] #[wrapped] pub fn own() {} }
        marker!(A);
        thread_local! { static X: u8 = 0 }
        bitflags! { pub struct Flags: u8 { const B = 1; } }
        impl Flags { pub fn by_hand() {} }
        cfg_if::cfg_if! {
            if #[cfg(test)] { pub fn no() {} } else if #[cfg(unix)] { pub fn unix() {} }
        }
        pub use nowhere::thing;
        """,
    )
    assert crate.inventory("surface") == ["A.own", "Flags.by_hand", "crate.unix"]
    rows = crate.gate("surface").tables[-1].rows
    assert [(what.split()[-1], place[11:]) for what, place in rows] == [
        ("found", "12"),
        ("#[derive(Builder)]", "3"),
        ("#[wrapped]", "4"),
        ("bitflags!", "7"),
        ("cfg_if!", "9"),
        ("getter!", "4"),
    ]


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("pub struct A;\nimpl A { pub fn (&self) {} }", 2),
        ("\npub fn a() { if x {\n}", 2),
        ('\n\npub fn a() { "open }', 3),
        ("\n/* open", 2),
        ("\nmod absent;", 2),
        ('#[path = "lib.rs"] pub mod again;', 1),
    ],
)
def test_source_that_could_hide_an_item_fails_at_its_line(crate, source, line):
    crate.write("src/lib.rs", source.encode())
    (finding,) = crate.gate("surface").findings
    assert (finding.code, str(finding.location)) == ("surface/unparsable", f"src/lib.rs:{line}")


def test_syntax_that_the_grammar_lacks_hides_nothing(crate):
    crate.write(
        "src/lib.rs",
        """
        unsafe extern "C" { pub safe fn abs(x: i32) -> i32; }
        pub fn a(s: S) { let S { #[cfg(x)] a, .. } = s; }
        pub fn b(S { #[cfg(x)] a, .. }: S) {}
        pub fn c() -> Ranged<-1, -0> {}
        macro_rules! fuel { () => { burn!(~~ {} ~) } }
        struct Checked
        where Error: Send;
        extern "C" { pub type Js<T: Into<u8> = fn() -> u8>; }
        impl Js { pub fn d() {} }
        "enable a feature"
        """,
    )
    assert crate.inventory("surface") == ["Js.d", "crate.a", "crate.abs", "crate.b", "crate.c"]
    write(crate, {})
    assert crate.gate("surface").findings[0].location.line == 9


def test_modules_that_import_a_name_back_from_the_root_are_resolved_once(crate):
    """Following every order of them would never end."""
    modules = (
        f"mod m{n} {{ use crate::A; impl A {{ pub fn f{n}() {{}} }} }}" for n in range(10, 40)
    )
    globs = (f"pub use m{n}::*;" for n in range(9, 40))
    crate.write("src/lib.rs", "".join(["mod m9 { pub struct A; }", *modules, *globs]))
    assert crate.inventory("surface") == [f"A.f{n}" for n in range(10, 40)]


def test_limits_give_a_refusal(crate):
    crate.write("src/lib.rs", "pub mod a {" * 3000 + "}" * 3000)
    assert codes(crate.gate("surface")) == ["input/too-deep"]
    crate.write("src/lib.rs", b" " * (17 << 20))
    assert codes(crate.gate("surface")) == ["input/too-large"]


def test_a_crate_without_a_library_is_refused(crate):
    crate.write("src/main.rs", "pub fn main() {}")
    assert codes(crate.gate("surface")) == ["surface/no-library"]


def test_the_skeleton_keeps_every_function_on_its_line():
    noise = [
        '"}"',
        "'{'",
        "'\\''",
        'r#"{"}"#',
        'r"\\"',
        '"\\"{"',
        "b'}'",
        '"//"',
        "{ 'a: loop {} }",
    ]
    gaps = ["/* { */", "// }\n", '/* /* " */ */', "\n", "/// fn x() {\n", '#[doc = "fn a() // {"]']
    chance = random.Random(4)

    def functions(source):
        nodes = syntax.parse(source, "rust").root_node.children
        return [(n.children[1].text, n.start_point[0]) for n in nodes if n.type == "function_item"]

    for _ in range(200):
        bodies = (";\n".join(chance.choices(noise, k=3)) for _ in range(4))
        source = "".join(f"{chance.choice(gaps)} fn f{i}() {{ {b} }}" for i, b in enumerate(bodies))
        bare, spans = skeleton(source.encode(), 0, len(source))
        assert functions(bare) == functions(source.encode()) and len(spans) == 4, source
