MATCH (s:Shelf)-[:CONTAINS]->(b:Book)
RETURN b
