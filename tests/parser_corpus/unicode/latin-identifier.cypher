MATCH (café:Lieu)
RETURN café.größe AS größe
