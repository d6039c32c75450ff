"""The trial mechanism: make cases, run each in scratch space, judge, print a replay command.

options  `--case`, `--seed` and the rest of a trial's command line; the replay command
workers  cases in parallel, each with an empty folder and limits on time and memory
causes   failures, grouped by cause, as findings
known    the ledger of failures that have a written reason
shrink   the smallest input that still fails in the same way
"""
