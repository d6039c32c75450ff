RETURN 'it\'s' AS a, "say \"hi\"" AS b, 'tab\there' AS c, 'back\\slash' AS d
