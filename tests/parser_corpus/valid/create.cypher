CREATE (a:Author {name: 'A'})-[:WROTE]->(:Book)
