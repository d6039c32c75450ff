use durations::{parse, spell};

#[test]
fn adds_up_the_units() {
    assert_eq!(parse("1h30m"), Ok(5_400_000));
}

#[test]
fn refuses_units_out_of_order() {
    assert_eq!(parse("30m1h"), Err("not a duration"));
}

#[test]
fn spells_in_the_largest_units() {
    assert_eq!(spell(90_500), "1m30s500ms");
    assert_eq!(spell(0), "0s");
}
