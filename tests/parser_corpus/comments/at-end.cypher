RETURN 1 AS n // the end
