version: 1
known: []
