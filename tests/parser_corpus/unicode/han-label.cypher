MATCH (n:本)-[:著者]->(m)
RETURN m.名前 AS 名前
