MATCH (b:Book {year: $year})
RETURN b
