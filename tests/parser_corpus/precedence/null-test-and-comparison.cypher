RETURN false = true IS NULL AS b
