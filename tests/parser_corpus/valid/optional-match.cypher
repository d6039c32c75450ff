MATCH (s:Shelf)
OPTIONAL MATCH (s)-[:HOLDS]->(b {lent: false})
RETURN s, count(b) AS books
