-- Sets `chunks` aside so that its rows can move to a new table a few at a time. Meanwhile a view stands in for it.
ALTER TABLE chunks RENAME TO old_chunks;
{create_new_chunks};
CREATE VIEW chunks AS SELECT * FROM new_chunks UNION ALL SELECT * FROM old_chunks;
CREATE TRIGGER insert_chunk INSTEAD OF INSERT ON chunks BEGIN
    DELETE FROM old_chunks WHERE body_id = new.body_id AND position = new.position;
    INSERT INTO new_chunks VALUES ({new_values});
END;
CREATE TRIGGER update_chunk INSTEAD OF UPDATE ON chunks BEGIN
    DELETE FROM old_chunks WHERE body_id = old.body_id AND position = old.position;
    DELETE FROM new_chunks WHERE body_id = old.body_id AND position = old.position;
    INSERT INTO new_chunks VALUES ({new_values});
END;
CREATE TRIGGER delete_chunk INSTEAD OF DELETE ON chunks BEGIN
    DELETE FROM old_chunks WHERE body_id = old.body_id AND position = old.position;
    DELETE FROM new_chunks WHERE body_id = old.body_id AND position = old.position;
END;
