version: 1
items:
  crate.parse: {class: release-tested, tests: [crates/core/tests/api.rs::adds_up_the_units, crates/core/tests/api.rs::refuses_units_out_of_order]}
  crate.spell: {class: release-tested, tests: [crates/core/tests/api.rs::spells_in_the_largest_units]}
