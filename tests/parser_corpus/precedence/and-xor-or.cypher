RETURN true OR false XOR true AND false AS b
