-- The terms come ready made, so FTS5 only splits them at spaces. It keeps neither text nor positions.
CREATE VIRTUAL TABLE search_index USING fts5 (terms, content = '', columnsize = 0, detail = none, tokenize = 'ascii');

-- An entry's number, tag and terms are never updated.
CREATE TRIGGER search_entry_added AFTER INSERT ON search_entries BEGIN
    INSERT INTO search_index (rowid, terms) VALUES (new.number, new.tag || replace(new.terms, ' ', ' ' || new.tag));
END;
CREATE TRIGGER search_entry_removed AFTER DELETE ON search_entries BEGIN
    INSERT INTO search_index (search_index, rowid, terms)
    VALUES ('delete', old.number, old.tag || replace(old.terms, ' ', ' ' || old.tag));
END;
