RETURN 1 /* one */ + /* two */ 2 AS n
