import random

import pytest
from gherkin.dialect import DIALECTS
from gherkin.errors import ParserError
from gherkin.parser import Parser
from gherkin.pickles.compiler import Compiler

from gatewright.model.findings import Refusal
from gatewright.readers.gherkin import scenarios
from gatewright.readers.gherkin.grammar import Step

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
    assert (finding.code, finding.location[:2]) == ("input/malformed", ("t", line))


def test_an_outline_that_expands_too_far_is_refused():
    text = (
        "Feature: f\nScenario Outline: s\n" + "When <n>\n" * 1001 + "Examples:\n" + "|n|\n" * 1001
    )
    with pytest.raises(Refusal, match="over 1,000,000 steps"):
        scenarios(text, "t")


ODD_LINES = [
    *("# language: en", "# language: fr", "# note", "", "words", "Feature: again", "Rule: r"),
    *("Background:", "Example: e", "Scenarios:", "Scenario Template: <item>", "@a @b #c", "@a b"),
    *("* any", "But <item>", "Given", "```json", '  \\"\\"\\"', "|", "| a |", "| a | b"),
    r"| \| \n | \\ \x |",
]


class Literal(Compiler):
    """The library reads a column's name as a regular expression, and `<a(>` makes it raise."""

    def _interpolate(self, name, columns, cells):
        for column, cell in zip(columns, cells, strict=True):
            name = name and name.replace(f"<{column['value']}>", cell["value"])
        return name


def officially(text):
    """What gherkin-official makes of it, or the line of its first fault."""
    try:
        document = Parser().parse(text)
    except ParserError as error:
        return min(fault.location["line"] for fault in getattr(error, "errors", [error]))

    def step(of):
        doc_string = of.get("argument", {}).get("docString", {}).get("content")
        return of["type"] or "Unknown", of["text"], doc_string

    return [
        (each["name"], [tag["name"] for tag in each["tags"]], list(map(step, each["steps"])))
        for each in Literal().compile(document | {"uri": "t"})
    ]


def agrees(text):
    theirs = officially(text)
    try:
        found = scenarios(text, "t")
    except Refusal as refusal:
        # It notices an uneven table only at the table's end, and a doc string's only at the file's.
        return isinstance(theirs, int) and refusal.findings[0].location.line <= theirs
    return theirs == [
        (each.name, list(each.tags), [(s.kind, s.text, s.doc_string) for s in each.steps])
        for each in found
    ]


def test_edited_features_are_read_as_the_official_parser_reads_them():
    chance, valid = random.Random(1), FEATURE.splitlines()
    for _ in range(600):
        lines = valid[: chance.randrange(1, 2 * len(valid))]
        for _ in range(chance.randint(1, 3)):
            at, new = chance.randint(0, len(lines)), chance.choice(valid + ODD_LINES)
            lines[at : at + chance.randint(0, 1)] = [new]
        assert agrees("\n".join(lines) + "\n"), "\n".join(lines)


def test_every_keyword_of_every_language_is_read_as_the_official_parser_reads_it():
    for language, words in DIALECTS.items():
        steps = [f"{w}x" for kind in ("given", "when", "then", "and", "but") for w in words[kind]]
        lines = [f"# language: {language}", f"{words['feature'][-1]}: f", f"{words['rule'][0]}: r"]
        for word in words["scenario"] + words["scenarioOutline"]:
            lines += [f"{word}: <n>", *steps, f"{words['examples'][-1]}:", "|n|", "|1|"]
        assert isinstance(officially("\n".join(lines)), list)
        assert agrees("\n".join(lines)), language
