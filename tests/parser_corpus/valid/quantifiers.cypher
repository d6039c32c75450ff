WITH [1, 2, 3] AS xs
RETURN all(x IN xs WHERE x > 0) AS a, none(x IN xs WHERE x = 4) AS b
