MATCH (a)-[:WROTE]->(b)<-[r:READ|LIKED]-(c)--(d)
RETURN a, r, d
