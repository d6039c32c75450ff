RETURN $0 AS a, $1 AS b
