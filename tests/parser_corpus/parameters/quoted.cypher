RETURN $`page size` AS n
