version: 1
known:
  - reason: without it the next step raises on the same value, and the record is refused all the same
    cases:
      "pipeline/gatewright/cache/vetting.py::_is_table::isinstance(value, dict) -> true": survives
      "pipeline/gatewright/cache/vetting.py::_texts::all(isinstance(item, str) for item in value) -> true": survives
  - reason: a mapping or a text unpacks into texts, where a shape needs a list and a result a mapping
    cases:
      "pipeline/gatewright/cache/vetting.py::_parse::not isinstance(value, list) -> false": survives
  - reason: either half refuses a size that is no integer, and `stat` takes no other mode for a file, link or folder
    cases:
      "pipeline/gatewright/cache/vetting.py::_is_output::type(mode) is type(size) -> true": survives
      "pipeline/gatewright/cache/vetting.py::_is_output::type(size) is int -> true": survives
