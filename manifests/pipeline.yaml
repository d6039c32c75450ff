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
      - [cli, api]
      - engine
      - report
      - kinds.host
      - kinds.*  # one layer, so that no kind imports another
      - kinds.trial
      - [kinds.arguments, kinds.ledger, kinds.edges, kinds.evidence]
      - [kinds.context, kinds.__init__, cache]
      - [manifest, readers]
      - workspace
      - model
    outside: {doit: engine}
    forbid:
      - {from: kinds, to: cache, reason: a gate knows nothing of how results are stored}

  surface:
    description: The API for other packages' kinds, the kinds and the commands are all tested
    uses: surface
    python: pipeline/gatewright/api.py
    from: test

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

  crash:cache:
    uses: crash
    description: Kill doit while it runs, stores and restores tasks
    manual: true
    env: {PYTHONPATH: tests}
    prepare: python tests/self/crash_cache.py prepare
    save: python tests/self/crash_cache.py save
    verify: python tests/self/crash_cache.py verify
  crash:samples:
    uses: crash
    description: Kill an append to the measurement log
    manual: true
    save: python tests/measure/crash_log.py save $SCRATCH/log
    verify: test $(wc -l < $SCRATCH/log) -ge 20 && python tests/measure/crash_log.py verify $SCRATCH/log

  hostile:manifest:
    uses: hostile
    manual: true
    cases: tests/self/inputs/*.yaml
    command: python tests/self/read.py manifest $CASE
    exits: [0, 3]
    sample: 100
  hostile:junit:
    uses: hostile
    cases: tests/evidence/samples/*-junit.xml
    command: python tests/self/read.py junit $CASE
    exits: [0, 3]
    sample: 20
  hostile:coverage:
    uses: hostile
    manual: true
    cases: ["tests/evidence/samples/{c8,vitest,llvm-cov}.*"]
    command: python tests/self/read.py coverage $CASE
    exits: [0, 3]
    sample: 50
  hostile:samples:
    uses: hostile
    manual: true
    cases: tests/self/inputs/samples.jsonl
    command: python tests/self/read.py samples $CASE
    exits: [0, 3]
    sample: 100

  stress:
    uses: stress
    description: Hold random graphs under random edits to a fresh run
    manual: true
    env: {PYTHONPATH: tests}
    command: python tests/self/stress_graph.py
    rounds: 16
    ledger: manifests/seeds.yaml

  mutation:cache: &mutation
    uses: mutation
    manual: true
    observe: false  # the tests observe tasks of their own
    files: "pipeline/gatewright/cache/{store,results,outputs,pruning}.py"
    test: pytest -x -q tests/core/test_stored_outputs.py tests/core/test_cache.py
    errors: ["yield Finding(", "return Finding(", "yield document.finding(", "yield causes.finding("]
    ledger: manifests/survivors/cache.yaml
  mutation:remote:
    <<: *mutation
    files: "pipeline/gatewright/cache/{vetting,action_result}.py"
    test: pytest -x -q tests/remote/test_exchange.py tests/remote/test_stores.py tests/remote/test_single_faults.py
    ledger: manifests/survivors/remote.yaml
  mutation:evidence:
    <<: *mutation
    files: ["pipeline/gatewright/kinds/{coverage,conformance,catalog,layers,features,evidence.py}{,/**}"]
    test: pytest -x -q tests/evidence
    ledger: manifests/survivors/evidence.yaml
  mutation:trials:
    <<: *mutation
    files: ["pipeline/gatewright/kinds/{mutation,crash,hostile,stress.py}{,/**}"]
    test: pytest -x -q tests/trials
    ledger: manifests/survivors/trials.yaml
  mutation:corpus:
    <<: *mutation
    files: ["pipeline/gatewright/kinds/{corpus,trial}/**"]
    test: pytest -x -q tests/corpus
    ledger: manifests/survivors/corpus.yaml
  mutation:measure:
    <<: *mutation
    # Its network guards stay in place.
    files: ["pipeline/gatewright/kinds/measure/**", "!**/github.py"]
    test: pytest -x -q tests/measure
    ledger: manifests/survivors/measure.yaml
  mutation:surface:
    <<: *mutation
    files: pipeline/gatewright/kinds/surface/**
    test: pytest -x -q tests/surface
    ledger: manifests/survivors/surface.yaml
