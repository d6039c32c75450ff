RETURN 2 /***/ * 3 AS n
