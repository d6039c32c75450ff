WITH [1, 2, 3] AS xs
RETURN xs[0] AS a, xs[1..] AS b, xs[..2] AS c, xs[-2..-1] AS d
