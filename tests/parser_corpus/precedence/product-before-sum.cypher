RETURN 1 + 2 * 3 - 4 / 2 AS n
