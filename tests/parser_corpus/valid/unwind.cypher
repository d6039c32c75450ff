UNWIND [[1, 2], [3]] AS inner
UNWIND inner AS n
RETURN sum(n) AS total
