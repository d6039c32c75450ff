RETURN {a:}
