RETURN $année AS n
