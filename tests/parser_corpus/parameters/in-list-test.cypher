MATCH (b)
WHERE b.year IN $years
RETURN b
