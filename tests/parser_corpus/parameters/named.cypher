MATCH (b)
WHERE b.isbn = $isbn
RETURN b
