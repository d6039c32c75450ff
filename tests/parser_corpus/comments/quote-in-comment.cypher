RETURN 1 AS n /* it's fine */
