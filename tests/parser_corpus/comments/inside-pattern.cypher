MATCH (a)-[/* any type */]->(b)
RETURN b
