version: 1
tasks:
  test: {run: echo test, reports: {junit: junit.xml, coverage: lcov.info}}
  coverage: {uses: coverage, from: test, floor: 90}
  layers: {uses: layers, cargo: ., order: [cli, [api, bindings], core]}
  corpus:
    uses: corpus
    cases: [cases/*]
    sides: {old: {call: "adapters.py:parse", rejects: [ParseError]}, new: {run: parser $CASE}}
  stress: {uses: stress, command: app $SEED, rounds: 64, case_timeout: 1s, case_memory: 1GB}
