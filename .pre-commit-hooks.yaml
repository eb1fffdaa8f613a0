- id: sqlmend
  name: sqlmend check
  description: Checks SQL against the database that sqlmend.toml or SQLMEND_DB names. It needs sqlmend on the PATH.
  entry: sqlmend check
  language: system
  types: [sql]
  require_serial: true
