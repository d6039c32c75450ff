RETURN [1] + [[2]][0] AS l
