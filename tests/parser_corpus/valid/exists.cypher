MATCH (a)
WHERE exists { (a)-[:CITES]->() }
RETURN a
