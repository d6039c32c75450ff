version: 1
tasks:
  fmt: ruff format --check .
  lint: ruff check .
  types: mypy

  test:
    description: Every test, with coverage
    run: pytest -q -n auto --junitxml=build/junit.xml --cov --cov-report=lcov:build/lcov.info
    reports: {junit: build/junit.xml, coverage: build/lcov.info}
    # The tests observe tasks of their own, and observation does not nest.
    observe: false
    inputs: ["!build/**", "!measurements/*.jsonl"]
    timeout: 30m

  coverage:
    uses: coverage
    from: test
    include: pipeline
    floor: {lines: 90, branches: 90}
    parts: pipeline/gatewright/*  # so that no layer hides behind the average
    part_floor: {lines: 85, branches: 80}

  layers:
    uses: layers
    python: pipeline/gatewright
    order:
      - cli
      - engine
      - report
      - kinds.host
      - kinds.*  # one layer, so that no kind imports another
      - kinds.trial
      - [kinds.ledger, kinds.edges, kinds.evidence]
      - [kinds.context, kinds.__init__, cache]
      - [manifest, readers]
      - workspace
      - model
    outside: {doit: engine}
    forbid:
      - {from: kinds, to: cache, reason: a gate knows nothing of how results are stored}

  differential:
    description: Hold two real Cypher parsers to each other
    uses: corpus
    cases: tests/parser_corpus/**/*.cypher
    require: [precedence, unicode, parameters, comments]
    expect: {valid: accept, invalid: reject}
    sides:
      graphforge:
        call: tests/parser_corpus/adapters/graphforge_tree.py:parse
        rejects: [ParseError]
        accepts: [PlanError]
      cypherast:
        call: tests/parser_corpus/adapters/cypherast_tree.py:parse
        rejects: [ParseError, TokenizeError]
    ledger: manifests/divergences.yaml

  measure:
    uses: measure
    description: Time a part of the test lane, serial against two workers
    variants:
      serial: pytest -q tests/measure/test_statistics.py
      parallel: pytest -q -n 2 tests/measure/test_statistics.py
    caches: {compilation: "**/__pycache__", test_results: .pytest_cache}
    state: warm
    samples: 10
