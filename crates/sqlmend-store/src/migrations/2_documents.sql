CREATE TABLE documents (
  kind TEXT NOT NULL,
  id TEXT NOT NULL,
  owner TEXT NOT NULL,
  source TEXT NOT NULL,
  attributes TEXT NOT NULL, -- a JSON object with sorted keys
  saved_at INTEGER NOT NULL, -- milliseconds since 1970
  body TEXT NOT NULL, -- JSON
  PRIMARY KEY (kind, id)
);

CREATE INDEX documents_by_source ON documents (kind, source, attributes);
CREATE INDEX records_by_owner ON records (owner, number);
