Feature: Adding up
  Scenario: [1] Two `numbers`, it's fine
    Given ok 1
  Scenario Outline: Many <a>
    Given ok <a>
    Examples: first
      | a | b |
      | 1 | x y |
      | 2 | z |
  Rule: some rule
    Scenario Outline: Plain
      Given ok <a>
      Examples:
        | a |
        | 1 |
        | 2 |
