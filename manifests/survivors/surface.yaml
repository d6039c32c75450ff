version: 1
known:
  - reason: the assertion only narrows a type for mypy
    cases:
      "pipeline/gatewright/kinds/surface/evidence.py::Evidence.name::language and isinstance(tests, dict) -> true": survives
      "pipeline/gatewright/kinds/surface/evidence.py::Evidence.name::language -> true": survives
      "pipeline/gatewright/kinds/surface/evidence.py::Evidence.name::isinstance(tests, dict) -> true": survives
