RETURN $limit AS n
