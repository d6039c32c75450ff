RETURN '// not /* a */ comment' AS s
