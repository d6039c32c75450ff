WITH 1 AS `a``b`
RETURN `a``b`
