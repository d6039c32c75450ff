// every book
MATCH (b:Book) // only books
RETURN b
