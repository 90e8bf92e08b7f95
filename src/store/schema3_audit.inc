R"sql(
-- No foreign key: a caller may verify the timeline of a sandbox that it has removed.
CREATE TABLE timelines (
  sandbox TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  expired INTEGER NOT NULL DEFAULT 0  -- the last event that audit.keep has dealt with
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO timelines (sandbox, owner)
  SELECT id, owner FROM sandboxes UNION SELECT sandbox, owner FROM charges;

-- How far the output of a sandbox's latest jail is on the timeline.
CREATE TABLE output_progress (
  sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
  progress TEXT NOT NULL              -- JSON
) STRICT, WITHOUT ROWID;

CREATE TABLE sinks (
  name TEXT PRIMARY KEY,
  shipped INTEGER,                    -- the id of the last event it has; NULL if it takes none
  signed INTEGER NOT NULL DEFAULT 0,  -- the id up to which it has signed heads
  syncs INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- Payloads that have left `events`, until every sink has them.
CREATE TABLE unshipped (
  event INTEGER PRIMARY KEY,
  name TEXT,                          -- of the sandbox
  salt BLOB NOT NULL,
  payload TEXT NOT NULL
) STRICT;
)sql"
