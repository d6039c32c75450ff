import hashlib
import json

import yaml

from harness import codes
from surface.ledgers import LEDGER, tested

SOURCES = {
    "src/lib.rs": """
        pub struct Graph;
        impl Graph {
            pub fn open() {}
            pub fn rank(&self) {}
            pub fn legacy(&self) {}
            pub const fn unseen(&self) {}
        }
        pub mod support;
    """,
    "src/support.rs": "pub fn hold() {}",
    "core/src/algorithms.rs": """
        algorithm_enum!(Ranks, Degree, AlgorithmVerb::Rank, {
            Degree => "degree",
        }, aliases { "deg" => Degree });
    """,
    "tests/a.rs": "#[test] fn opens() { demo::Graph::open() }"
    " #[test] fn ranks() { demo::Graph.rank() }",
}
REFS = [{"path": "tests/a.rs", "symbol": name} for name in ("opens", "ranks")]
SEEN = "Graph.legacy\nGraph.open\nGraph.rank\ncrate.hold\n"
MANIFEST = {
    "contract_version": 1,
    "public_method_digest": hashlib.sha256(SEEN.encode()).hexdigest(),
    "method_policy": {
        "receiver_defaults": {"Graph": "release-tested", "crate": "internal-helper"},
        "overrides": {"Graph.legacy": "compatibility"},
        "reasons": {"compatibility": "old", "internal-helper": "plumbing"},
    },
    "method_evidence_groups": {"all": {"ids": ["Graph.open", "Graph.rank"], "test_refs": REFS}},
    "algorithm_registry": {"release-tested": {"ids": ["rank.degree"], "test_refs": REFS[1:]}},
    "required_search_contracts": ["find.text"],
    "search_contracts": {"release-tested": {"ids": ["find.text"], "test_refs": REFS[1:]}},
    "search_evidence_groups": {"find": {"ids": ["find.text"], "test_refs": REFS[:1]}},
}


def convert(crate, **files):
    crate.write({**SOURCES, "old.json": json.dumps(MANIFEST), **files})
    return crate.accept("surface", "--from", "old.json")


def test_decisions_carry_over_and_what_was_never_seen_stays_red(crate):
    assert len(convert(crate).notes) == 2
    assert yaml.safe_load(crate.read(LEDGER))["items"] == {
        "Graph.legacy": {"class": "compatibility", "reason": "old"},
        "Graph.open": tested("tests/a.rs::opens"),
        "Graph.rank": tested("tests/a.rs::ranks"),
        "Graph.unseen": {"class": "unclassified"},
        "crate.support.hold": {"class": "internal-helper", "reason": "plumbing"},
        "find.text": tested("tests/a.rs::opens"),
        "rank.degree": tested("tests/a.rs::ranks"),
    }
    assert [f.message for f in crate.gate("surface").findings] == ["Graph.unseen is not classified"]


def test_the_registry_follows_the_source(crate):
    convert(crate)
    file = "core/src/algorithms.rs"
    crate.write(file, crate.read(file).replace('"degree",', '"degree", Katz => "katz",'))
    assert codes(crate.gate("surface")) == ["surface/count"] + ["surface/unclassified"] * 2


def test_it_says_what_it_could_not_vouch_for(crate):
    more = {
        "src/support.rs": "pub fn hold() {}\npub fn new() {}",
        "tests/a.rs": "#[test] fn opens() {}",
    }
    notes = " ".join(convert(crate, **more).notes)
    assert "public_method_digest" in notes and "none of the tests for Graph.open" in notes


def test_another_kind_of_file_is_refused_and_nothing_is_written(crate):
    assert set(codes(convert(crate, **{"old.json": "{}"}))) == {"schema/missing-key"}
    assert not (crate.root / LEDGER).exists()
