RETURN 2 ^ 3 ^ 2 AS n
