MATCH /* any
   node */ (n)
RETURN n
