# Where the two parsers of tests/parser_corpus disagree. The reasons are model-written.
version: 1
known:
  - reason: cypherast does not hold integer literals to 64 bits
    cases:
      tests/parser_corpus/invalid/integer-overflow.cypher: cypherast accepts, graphforge rejects (d6e796a3)
  - reason: GraphForge ends a quoted name at a doubled backtick, which openCypher reads as one backtick
    cases:
      tests/parser_corpus/unicode/doubled-backtick.cypher: cypherast accepts, graphforge rejects (83fdae5c)
  - reason: cypherast takes no further items after RETURN *
    cases:
      tests/parser_corpus/valid/star-and-more.cypher: graphforge accepts, cypherast rejects (8016c180)
  - reason: cypherast nests a chain of comparisons, which openCypher defines as their conjunction
    cases:
      tests/parser_corpus/precedence/comparison-chain.cypher: graphforge and cypherast differ at $[0].items[0].value.is (9b53c735)
  - reason: cypherast binds IN and IS NULL no tighter than =
    cases:
      tests/parser_corpus/precedence/in-and-comparison.cypher: graphforge and cypherast differ at $[0].items[0].value.is (96187a90)
      tests/parser_corpus/precedence/null-test-and-comparison.cypher: graphforge and cypherast differ at $[0].items[0].value.is (f0d275c9)
  - reason: cypherast groups ^ from the right; the TCK groups it from the left
    cases:
      tests/parser_corpus/precedence/power-chain.cypher: graphforge and cypherast differ at $[0].items[0].value.left.is (21280c74)
  - reason: GraphForge respells a relationship type that is also a keyword
    cases:
      tests/parser_corpus/valid/keyword-as-type.cypher: graphforge and cypherast differ at $[0].paths[0].elements[1].types[0] (17bf8e25)
  - reason: cypherast does not decode \u escapes
    cases:
      tests/parser_corpus/unicode/escaped-code-point.cypher: graphforge and cypherast differ at $[0].items[0].value.value (21a871b6)
