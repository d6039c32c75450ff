WITH 1 AS café
RETURN café
