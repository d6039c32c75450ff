RETURN 'ab' STARTS WITH 'a' OR false AS b
