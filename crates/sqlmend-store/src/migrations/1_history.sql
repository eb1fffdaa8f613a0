CREATE TABLE records (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  created_at INTEGER NOT NULL, -- milliseconds since 1970
  owner TEXT NOT NULL,
  source TEXT NOT NULL,
  attributes TEXT NOT NULL, -- a JSON object with sorted keys
  task TEXT NOT NULL,
  question TEXT,
  evidence TEXT,
  sql TEXT
);

CREATE TABLE entries (
  number INTEGER PRIMARY KEY,
  record INTEGER NOT NULL REFERENCES records (number) ON DELETE CASCADE,
  at INTEGER NOT NULL,
  kind TEXT NOT NULL,
  body TEXT NOT NULL -- JSON
);

CREATE INDEX entries_by_record ON entries (record, kind);

CREATE TRIGGER records_are_append_only BEFORE UPDATE ON records
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;

CREATE TRIGGER entries_are_append_only BEFORE UPDATE ON entries
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
