match (n) where n.x is not null return n order by n.x desc
