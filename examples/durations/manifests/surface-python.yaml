version: 1
items:
  durations.parse: {class: release-tested, tests: [python/tests/test_durations.py::test_adds_up_the_units, python/tests/test_durations.py::test_refuses]}
  durations.spell: {class: release-tested, tests: [python/tests/test_durations.py::test_spells_in_the_largest_units]}
