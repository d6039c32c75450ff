# Written by: gatewright workflow --entry .ci/run
# Require the check "All gates passed" in the branch's rules.
name: gatewright

on:
  pull_request:
  merge_group:
  push:
    branches:
      - main
  workflow_dispatch:
    inputs:
      task:
        description: A manual task to run as well, such as a measurement
        type: string
        default: measure

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  pipeline:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          # Gates compare a change with its base, which a shallow clone does not have.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Restore the cache
        id: cache
        uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/gatewright-cache
          key: gatewright-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: gatewright-${{ runner.os }}-${{ runner.arch }}-
      - name: Run the pipeline
        # With exec, a cancelled job's signal reaches the pipeline, which then writes its report.
        run: exec .ci/run ci
        env:
          GATEWRIGHT_CACHE_DIR: ${{ runner.temp }}/gatewright-cache
      - name: Save the cache
        # Not from a fork, where one commit could plant results for the next to reuse.
        if: ${{ !cancelled() && steps.cache.outcome == 'success' && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository) }}
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.temp }}/gatewright-cache
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - name: Upload the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: .gatewright
          include-hidden-files: true
          overwrite: true

  gates:
    name: All gates passed
    needs: pipeline
    # GitHub counts a skipped check as passed, so this job must run whatever happened.
    if: always()
    runs-on: ubuntu-latest
    steps:
      - name: Accept nothing but success
        if: always()
        run: test "$RESULT" = success
        env:
          RESULT: ${{ needs.pipeline.result }}

  measure:
    if: github.event_name == 'workflow_dispatch' && inputs.task
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          # Gates compare a change with its base, which a shallow clone does not have.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Run the task
        run: exec .ci/run "$TASK"
        env:
          TASK: ${{ inputs.task }}
      - name: Upload the report
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: measurements
          path: |-
            .gatewright
            measurements
          include-hidden-files: true
          overwrite: true
