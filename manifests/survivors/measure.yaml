version: 1
known:
  - reason: an empty last line taken for a torn one is dropped, which removes nothing
    cases:
      "pipeline/gatewright/kinds/measure/log.py::_is_torn::not unterminated -> false": survives
