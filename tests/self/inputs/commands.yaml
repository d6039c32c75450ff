version: 1
observe: true
readme: README.md
files: {docs: ["*.md"]}
tasks:
  fmt: echo fmt
  steps: [echo one, echo two]
  test:
    run: echo test
    needs: [fmt]
    after: steps
    dir: manifests
    inputs: [$docs, "!*.tmp"]
    outputs: build/$PY/**
    reports: {junit: junit-$PY.xml, coverage: lcov-$PY.info}
    env: {LEVEL: 3}
    pass_env: APP_*
    secrets: [TOKEN]
    matrix: {PY: ["3.11", "3.12"]}
    pending: {"3.12": no wheel yet}
    timeout: 10m
    lock: database
    cpus: 2
    cache: true
    description: the tests
  page: {run: echo $FILE, each: "*.md", manual: true}
  all: {needs: [test, page]}
