RETURN 'open
