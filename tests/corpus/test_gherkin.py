import pytest

from gatewright.model.findings import Refusal
from gatewright.readers.gherkin import Step, scenarios

FEATURE = '''@shop
Feature: Till
  Background:
    Given a till

  Scenario: pay
    When paying:
      """
      cash
        indented
      """
    And leaving

  Rule: Prices
    @slow
    Scenario Outline: buy <item>
      When buying at <price (EUR)>:
        """
        <item>
        """
      @cheap
      Examples: fruit
        | item | price (EUR) |
        | fig  | 1           |
        | fig  | 1           |
      Examples:
        | item                                          | price (EUR) |
        | a very long name that no id should have to hold | 2         |

    Scenario: pay
      Then done
'''


def test_outlines_are_expanded_with_backgrounds_tags_and_lines():
    pay, fig, _, long, _ = scenarios(FEATURE, "t.feature")
    assert (pay.feature, pay.name, pay.line, pay.tags) == ("Till", "pay", 6, ("@shop",))
    assert pay.steps == (
        Step("Context", "a till", 4),
        Step("Action", "paying:", 7, "cash\n  indented"),
        Step("Action", "leaving", 12),
    )
    assert (fig.name, fig.title, fig.rule, fig.line) == ("buy fig", "buy <item>", "Prices", 24)
    assert fig.tags == ("@shop", "@slow", "@cheap")
    assert fig.steps[1] == Step("Action", "buying at 1:", 17, "fig")
    assert (fig.example, fig.examples) == ({"item": "fig", "price (EUR)": "1"}, "fruit")
    assert (pay.position, fig.position, long.position) == ((0, 0), (1, 1), (2, 1))


def ids(text):
    return [scenario.id.removeprefix("t::") for scenario in scenarios(text, "t")]


def test_ids_are_unique_short_and_survive_additions():
    before = ids(FEATURE)
    assert before[:3] + before[4:] == ["pay", "buy <item>[fig|1]", "buy <item>[fig|1]#2", "pay#2"]
    assert len(before[3]) < 55
    longer = FEATURE.replace("  Scenario: pay", "  Scenario: new\n\n  Scenario: pay", 1)
    longer = longer.replace("        | fig", "        | nut | 3 |\n        | fig", 1)
    assert set(before) < set(ids(longer))


def test_a_name_that_looks_numbered_does_not_collide():
    assert (
        len(set(ids("Feature: f\n Scenario: a\n Scenario: a#2\n Scenario: a\n Scenario: a"))) == 4
    )


def test_other_languages_and_empty_files():
    assert ids("# language: fr\nFonctionnalité: f\n Scénario: été\n  Quand x") == ["été"]
    assert ids("") == ids("# nothing\n") == []


@pytest.mark.parametrize(
    ("text", "line"), [("Feature: f\n Scenario: s\n  When x\n oops\n", 4), ("# language: zz\n", 1)]
)
def test_a_syntax_error_has_its_line(text, line):
    with pytest.raises(Refusal) as refusal:
        scenarios(text, "t")
    finding = refusal.value.findings[0]
    assert (finding.code, finding.location[:2]) == ("gherkin/syntax", ("t", line))


def test_an_outline_that_expands_too_far_is_refused():
    text = (
        "Feature: f\nScenario Outline: s\n" + "When <n>\n" * 1001 + "Examples:\n" + "|n|\n" * 1001
    )
    with pytest.raises(Refusal, match="over 1,000,000 steps"):
        scenarios(text, "t")
