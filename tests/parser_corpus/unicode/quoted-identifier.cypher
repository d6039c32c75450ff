MATCH (`étagère 1`)
RETURN `étagère 1`.`prix €` AS p
