-- A history as the first format version holds it.
PRAGMA foreign_keys = OFF;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (
  number INTEGER PRIMARY KEY,
  record INTEGER NOT NULL REFERENCES records (number) ON DELETE CASCADE,
  at INTEGER NOT NULL,
  kind TEXT NOT NULL,
  body TEXT NOT NULL -- JSON
);
INSERT INTO "entries" VALUES(1,1,1798284920588,'attempt','{"origin":"user","sql":"SELECT count(*) FROM region","reason":null,"findings":[{"rule":"unknown-table","severity":"error","message":"there is no table region","span":{"start":21,"end":27},"evidence":null,"fix":{"grade":"likely","description":"read regions for region"}}],"error":{"class":"unknown_table","code":"1","message":"no such table: region","hint":null,"detail":null,"position":null},"unchecked":[],"model":null,"estimate":null,"row_count":null,"probe_ms":0.0,"elapsed_ms":9.144}');
INSERT INTO "entries" VALUES(2,1,1798284920590,'attempt','{"origin":"rule","sql":"SELECT count(*) FROM regions","reason":"read regions for region","findings":[{"rule":"assumption","severity":"note","message":"assumed: read regions for region","span":null,"evidence":null,"fix":null}],"error":null,"unchecked":[],"model":null,"estimate":{"cost":5.0,"full_scans":["regions"]},"row_count":1,"probe_ms":0.0,"elapsed_ms":1.737}');
INSERT INTO "entries" VALUES(3,1,1798284920590,'outcome','{"status":"answered","message":null,"sql":"SELECT count(*) FROM regions","final_attempt":1,"columns":[{"name":"count(*)","type":"integer"}],"row_count":1,"truncated":false,"model":null,"usage":{"model_calls":0,"input_tokens":0,"output_tokens":0},"elapsed_ms":19.166}');
INSERT INTO "entries" VALUES(4,2,1798284920610,'attempt','{"origin":"user","sql":"SELECT count(*) FROM products","reason":null,"findings":[],"error":null,"unchecked":[],"model":null,"estimate":{"cost":12.0,"full_scans":["products"]},"row_count":null,"probe_ms":0.0,"elapsed_ms":1.21}');
INSERT INTO "entries" VALUES(5,2,1798284920610,'outcome','{"status":"awaiting_approval","message":"the query has not run: it awaits approval","sql":"SELECT count(*) FROM products","final_attempt":0,"columns":[],"row_count":null,"truncated":false,"model":null,"usage":{"model_calls":0,"input_tokens":0,"output_tokens":0},"elapsed_ms":2.997}');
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
INSERT INTO "records" VALUES(1,'ad87b9733c71',1798284920571,'ann','demo','{}','fix','How many regions are there?',NULL,'SELECT count(*) FROM region');
INSERT INTO "records" VALUES(2,'2e4ad699ef9a',1798284920607,'ann','demo','{}','fix',NULL,NULL,'SELECT count(*) FROM products');
CREATE INDEX entries_by_record ON entries (record, kind);
CREATE TRIGGER records_are_append_only BEFORE UPDATE ON records
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
CREATE TRIGGER entries_are_append_only BEFORE UPDATE ON entries
BEGIN SELECT RAISE(ABORT, 'history is append-only'); END;
COMMIT;
