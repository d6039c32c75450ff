version: 1
items:
  durations.parse: {class: release-tested, tests: [node/test/index.test.js::adds up the units, node/test/index.test.js::refuses units out of order]}
  durations.spell: {class: release-tested, tests: [node/test/index.test.js::spells in the largest units]}
