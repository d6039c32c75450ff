MATCH (a)
RETURN [x IN range(1, 9) WHERE x % 2 = 0 | x * x] AS squares, [(a)-->(b) | b.name] AS names
