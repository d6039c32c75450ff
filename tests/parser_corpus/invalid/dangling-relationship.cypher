MATCH (a)-[r]-> RETURN a
