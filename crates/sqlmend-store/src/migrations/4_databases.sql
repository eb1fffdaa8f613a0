-- Two projects may give one name to different databases. It is empty where the database is not known.
ALTER TABLE records ADD COLUMN database_key TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN database_key TEXT NOT NULL DEFAULT '';
