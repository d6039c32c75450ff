RETURN true = 1 IN [1] AS b
