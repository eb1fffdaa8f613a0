CREATE TABLE leases (
  key TEXT NOT NULL PRIMARY KEY,
  holder TEXT NOT NULL,
  expires_at INTEGER NOT NULL, -- milliseconds since 1970
  is_cancelled INTEGER NOT NULL
);
