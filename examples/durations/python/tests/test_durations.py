import durations
import pytest


def test_adds_up_the_units():
    assert durations.parse("1h30m") == 5_400_000


@pytest.mark.parametrize("text", ["", "30m1h", "9007199254740992ms"])
def test_refuses(text):
    with pytest.raises(ValueError):
        durations.parse(text)


def test_spells_in_the_largest_units():
    assert durations.spell(90_500) == "1m30s500ms"
    assert durations.spell(0) == "0s"
