"""Shrinks a case to the least input on which the sides that run disagree in the same way."""

from gatewright.kinds.corpus.bench import Bench
from gatewright.kinds.corpus.cases import Case
from gatewright.kinds.corpus.divergence import Divergence, judge
from gatewright.kinds.corpus.rules import Place
from gatewright.kinds.trial.shrink import shrink_file
from gatewright.kinds.trial.workers import Worker


def minimal(bench: Bench, worker: Worker, case: Case, rules: Place) -> tuple[bytes, str] | None:
    """The input and, if it shrank, what the sides make of it. None if they now agree on it."""

    def attempt(data: bytes, hasty: bool = False) -> Divergence | None:
        # A line of -1 has it written to scratch space under its own file's name.
        variant = case._replace(data=data, line=case.line or -1)
        return judge(bench.answer(worker, [variant], hasty)[0], "", rules)

    original = bench.read(case).data
    if original is None or not (target := attempt(original)):
        return None

    def same(data: bytes) -> bool:
        # A hang is shrunk against a short time limit, and the result tried against the full one.
        found = attempt(data, hasty=target.code == "timeout")
        return found is not None and found.cause == target.cause

    data = shrink_file(original, same)
    if data == original:
        return data, ""
    final = attempt(data)
    return (data, final.detail) if final and final.cause == target.cause else None
