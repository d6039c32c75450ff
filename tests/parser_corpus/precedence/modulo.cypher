RETURN 7 % 4 * 2 AS n
