-- Keeps `twin` like a table while that is copied to it. Each row is read afresh, since other triggers may have changed it.
CREATE TRIGGER twin_insert AFTER INSERT ON {table} BEGIN
    DELETE FROM twin WHERE ({key}) = ({new});
    {copy} WHERE ({key}) = ({new});
END;
CREATE TRIGGER twin_update AFTER UPDATE ON {table} BEGIN
    DELETE FROM twin WHERE ({key}) = ({old});
    DELETE FROM twin WHERE ({key}) = ({new});
    {copy} WHERE ({key}) = ({new});
END;
CREATE TRIGGER twin_delete AFTER DELETE ON {table} BEGIN
    DELETE FROM twin WHERE ({key}) = ({old});
    {copy} WHERE ({key}) = ({old});
END;
