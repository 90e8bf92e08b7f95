R"sql(
-- The sandboxes that are kept in step with object storage.
CREATE TABLE syncs (
  sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
  seq INTEGER NOT NULL DEFAULT 0,        -- the last event that is there
  checkpoint INTEGER NOT NULL DEFAULT 0  -- and the last checkpoint
) STRICT, WITHOUT ROWID;
)sql"
