version: 1
tasks:
  build:
    run: cargo build --locked
    outputs: target/debug/millis
    lock: cargo
  test:rust:
    run: cargo test --locked
    lock: cargo
  test:python:
    dir: python
    run: python3 -m pytest -q --junitxml=build/junit.xml --cov=durations --cov-report=lcov:build/lcov.info
    reports: {junit: build/junit.xml, coverage: build/lcov.info}
  test:node:
    dir: node
    run: >-
      node --test --experimental-test-coverage
      --test-reporter=spec --test-reporter-destination=stdout
      --test-reporter=junit --test-reporter-destination=build/junit.xml
      --test-reporter=lcov --test-reporter-destination=build/lcov.info
    reports: {junit: build/junit.xml, coverage: build/lcov.info}

  surface:rust: {uses: surface, rust: crates/core}
  surface:python: {uses: surface, python: python/durations, from: test:python}
  surface:node: {uses: surface, typescript: node, from: test:node}

  differential:
    description: The three parsers agree on every case
    uses: corpus
    needs: build
    cases: {lists: corpus/*.yaml}
    expect: {valid: accept, invalid: reject}
    sides:
      rust: {run: target/debug/millis, rejects: [2]}
      python: {call: "python/durations/__init__.py:parse", rejects: [ValueError]}
      node: {serve: node corpus/serve.mjs}

  coverage:python: {uses: coverage, from: test:python, include: python/durations, floor: 95}
  coverage:node: {uses: coverage, from: test:node, include: node/index.js, floor: 95}
  layers: {uses: layers, cargo: ., order: [durations-cli, durations]}
  catalog:
    uses: catalog
    files: [corpus/*, "!corpus/README.md"]
    listed_in: corpus/README.md
    columns: [Purpose]

  mutation:
    description: A test fails without each of the Python parser's checks
    uses: mutation
    dir: python
    files: durations/*.py
    test: python3 -m pytest -x -q
  hostile:
    description: No damaged input crashes the command
    uses: hostile
    needs: build
    cases: corpus/seed.txt
    command: target/debug/millis < $CASE
    exits: [0, 2]
