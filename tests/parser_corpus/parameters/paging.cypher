MATCH (b)
RETURN b
SKIP $offset
LIMIT $size
