MERGE (b:Book {isbn: '1'})
ON CREATE SET b.copies = 1
ON MATCH SET b.copies = b.copies + 1
