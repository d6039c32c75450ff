MATCH p = (a:Stop)-[:NEXT*2..5]->(b)-[*]-(c)-[*3]->(d)
RETURN length(p)
