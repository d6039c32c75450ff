MATCH (b:Book)
WHERE b.year >= 1990 AND b.title <> 'Untitled'
RETURN b.title AS title
