"""Whether a linked test proves anything about an item."""

import os
import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gatewright.kinds.surface.study import Study
from gatewright.model.findings import Finding, Refusal, did_you_mean
from gatewright.readers import symbols
from gatewright.readers.symbols.model import Calls, Item, Test

if TYPE_CHECKING:
    from gatewright.readers.junit import Case

_WORD = re.compile(r"(?<![%$\w])\w+")
_FILLED_IN = re.compile(r"\S*(?:\$\{.*?\}|[%$])\S*")

NOT_REACHED = "not-reached"  # by a run of the tests that failed, perhaps before it began


class Objection(NamedTuple):
    code: str
    message: str  # follows the test's name
    hint: str


class Evidence:
    """Links are `FILE::name`, from the repository's root."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.faults: list[Finding] = []  # of test files, each given once
        self._files: dict[str, dict[str, list[Test]] | Objection] = {}
        self._links: dict[str, list[Test] | Objection] = {}
        self._calls: dict[int, Calls] = {}
        self._outcomes: dict[int, Objection | None] = {}

    def tests(self, file: str) -> dict[str, list[Test]] | Objection:
        """The functions of a file, by their own names."""
        if file not in self._files:
            self._files[file] = self._read(file)
        return self._files[file]

    def _read(self, file: str) -> dict[str, list[Test]] | Objection:
        path, language = os.path.normpath(self.study.context.root / file), symbols.language(file)
        exists = os.path.isfile(path)
        if not language or not exists:
            why = "is not Rust, Python or TypeScript" if exists else "does not exist"
            hint = "a link is FILE::name, with the path from the repository's root"
            return Objection("missing-test", f"is in {file}, which {why}", hint)
        found: dict[str, list[Test]] = {}
        try:
            for test in self.study.reader(language).tests(path):
                found.setdefault(test.names[-1], []).append(test)
        except Refusal as refusal:
            fault = refusal.findings[0]
            self.faults += refusal.findings if fault.code != "surface/not-a-test" else ()
            code = "not-a-test" if fault.code == "surface/not-a-test" else "missing-test"
            return Objection(code, f"cannot be used: {fault.message}", fault.hint)
        return found

    def find(self, link: str) -> list[Test] | Objection:
        """Several, where `cfg` or a repeated title gives them one name."""
        file, _, name = link.partition("::")
        tests = self.tests(file)
        if isinstance(tests, Objection):
            return tests
        separator = self.study.reader(symbols.language(file) or "").separator
        pieces = name.split(separator)
        endings = dict.fromkeys(separator.join(pieces[n:]) for n in range(len(pieces)))
        named = [(separator.join(t.names), t) for e in endings for t in tests.get(e, ())]
        exact = [test for full, test in named if full == name]
        close = {full: test for full, test in named if full.endswith(separator + name)}
        runnable = [full for full, test in close.items() if not test.flaw]
        if runnable[1:] and not exact:
            hint = f"write {' or '.join(runnable)}"
            return Objection("missing-test", "could be several tests", hint)
        known = (separator.join(t.names[-len(pieces) :]) for same in tests.values() for t in same)
        found = sorted(exact or close.values(), key=lambda test: bool(test.flaw))
        return found or Objection("missing-test", "does not exist", did_you_mean(name, known))

    def calls(self, test: Test) -> Calls:
        if id(test) not in self._calls:
            self._calls[id(test)] = test.calls()
        return self._calls[id(test)]

    def objection(self, item: Item, link: str) -> Objection | None:
        """Why the link does not count, if it does not."""
        test = self.proof(item, link)
        return test if isinstance(test, Objection) else self.outcome(test)

    def proof(self, item: Item, link: str) -> Test | Objection:
        """The linked test, if the source shows that it runs and calls the item."""
        if link not in self._links:
            self._links[link] = self.find(link)
        tests = self._links[link]
        if isinstance(tests, Objection):
            return tests
        if flaw := tests[0].flaw:
            state = "does not run" if flaw.code == "skipped" else "is not a test"
            return Objection(flaw.code, f"{state}: {flaw.why}", f"see {tests[0].location}")
        tests = [test for test in tests if not test.flaw]
        # A value cannot be called, so for a registry it is enough that the test runs.
        if language := self.study.languages.get(item.id):
            same = symbols.language(link.partition("::")[0]) == language
            tests, every = [t for t in tests if same and self.calls(t).perhaps(item)], tests
            if not tests:
                namesake = item.name in self.calls(every[0]).named
                hint = f"the `{item.name}` that it calls is another one" if namesake else ""
                hint = hint or "call it there or in a helper in that file, or link another test"
                return Objection("not-called", "never calls it", f"{hint}; see {every[0].location}")
        return tests[0]

    def outcome(self, test: Test) -> Objection | None:
        if self.study.context.sources and id(test) not in self._outcomes:
            self._outcomes[id(test)] = self._outcome(test)
        return self._outcomes.get(id(test))

    def _outcome(self, test: Test) -> Objection | None:
        words = _WORD.findall(_FILLED_IN.sub("", test.names[-1]))
        near = min((self._cases.get(word, []) for word in ["", *words]), key=len)
        statuses = {case.status for case, folder in near if test.reported_as(case, folder)}
        tasks = " or ".join(source.task.name for source in self.study.context.sources)
        if "failed" in statuses:
            return Objection("not-passed", f"failed in {tasks}", f"see {test.location}")
        if "passed" in statuses:
            return None
        if not statuses and not all(source.passed for source in self.study.context.sources):
            return Objection(NOT_REACHED, "", "")
        what = f"was skipped in {tasks}" if statuses else f"is not in the report of {tasks}"
        return Objection("not-passed", what, "make that task run it, or link a test that it runs")

    @cached_property
    def _cases(self) -> dict[str, list[tuple["Case", str]]]:
        """Each case and its runner's folder, under every word of its name and under ""."""
        from gatewright.readers import junit

        context = self.study.context
        found: dict[str, list[tuple[Case, str]]] = {}
        for source in context.sources:
            folder = os.path.normpath(context.root / source.task.dir)
            for case in (c for path in source.junit for c in junit.read(path, context.show(path))):
                for word in {"", *_WORD.findall(case.name)}:
                    found.setdefault(word, []).append((case, folder))
        return found
