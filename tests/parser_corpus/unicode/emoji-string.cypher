RETURN '📚 naïve' AS s
