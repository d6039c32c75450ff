version: 1
known:
  - reason: the assertion only narrows a type for mypy
    cases:
      "pipeline/gatewright/kinds/crash/aim.py::_polled::process.stdin -> true": survives
      "pipeline/gatewright/kinds/crash/linux.py::changes::process.stdin -> true": survives
      "pipeline/gatewright/kinds/mutation/probe.py::load::spec and spec.loader -> true": survives
      "pipeline/gatewright/kinds/mutation/probe.py::load::spec -> true": survives
      "pipeline/gatewright/kinds/mutation/probe.py::load::spec.loader -> true": survives
      "pipeline/gatewright/kinds/mutation/shortcut.py::_probed::mutant.guard -> true": survives
      "pipeline/gatewright/kinds/stress.py::check::document -> true": survives
