version: 1
known:
  - reason: the assertion only narrows a type for mypy
    cases:
      "pipeline/gatewright/kinds/corpus/server.py::Server._line::self.process -> true": survives
      "pipeline/gatewright/kinds/corpus/server.py::Server._start::self.process.stdin and self.process.stdout -> true": survives
      "pipeline/gatewright/kinds/corpus/server.py::Server._start::self.process.stdin -> true": survives
      "pipeline/gatewright/kinds/corpus/server.py::Server._start::self.process.stdout -> true": survives
      "pipeline/gatewright/kinds/corpus/server.py::Server.stop::process.stdin -> true": survives
      "pipeline/gatewright/kinds/trial/known.py::judge.report::known.document -> true": survives
  - reason: it only skips the walk for text that is too short, or has too few brackets, to nest that deep
    cases:
      "pipeline/gatewright/kinds/corpus/outcomes.py::parse::len(data) > 2 * MAX_DEPTH -> true": survives
      "pipeline/gatewright/kinds/corpus/outcomes.py::parse::_openers(data) > MAX_DEPTH -> true": survives
