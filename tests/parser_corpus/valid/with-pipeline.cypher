MATCH (a:Author)-->(b)
WITH a, count(*) AS n
WHERE n > 2
RETURN DISTINCT a.name AS name, n
ORDER BY n DESC, name
SKIP 5
LIMIT 10
