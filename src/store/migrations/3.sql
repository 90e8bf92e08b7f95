-- From format 2 to 3: approvals, audit sinks, the tool gate, checkpoints, jobs and syncs.

-- Only so that the next daemon can close them on the timeline.
CREATE TABLE open_approvals (
  id TEXT PRIMARY KEY,
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE TABLE answers (
  id TEXT NOT NULL,             -- of the approval
  owner TEXT NOT NULL,
  profile TEXT NOT NULL,
  sandbox TEXT REFERENCES sandboxes ON DELETE CASCADE,  -- NULL: all of that owner and profile
  origin TEXT NOT NULL,         -- the sandbox that asked
  digest BLOB NOT NULL,
  allowed INTEGER NOT NULL,
  kind TEXT NOT NULL,
  summary TEXT NOT NULL,
  given_by TEXT NOT NULL,
  time INTEGER NOT NULL
) STRICT;
CREATE INDEX answers_by_digest ON answers (digest);
CREATE INDEX answers_by_sandbox ON answers (sandbox);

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

-- A reply as its agent got it, where that is not what the model said. While its calls wait, and if
-- they never get a verdict, that is the reply without them.
CREATE TABLE deliveries (
  sandbox TEXT NOT NULL,
  turn INTEGER NOT NULL,
  place INTEGER NOT NULL,
  message TEXT NOT NULL,
  PRIMARY KEY (sandbox, turn, place),
  FOREIGN KEY (sandbox, turn) REFERENCES turns ON DELETE CASCADE
) STRICT;

-- Until this is set, `body` is the provider's, and its calls must pass the gate to be replayed.
ALTER TABLE replies ADD COLUMN judged INTEGER NOT NULL DEFAULT 0;

CREATE TABLE checkpoints (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  number INTEGER NOT NULL,
  kind TEXT NOT NULL,
  turn INTEGER NOT NULL,
  time INTEGER NOT NULL,
  tree BLOB NOT NULL,           -- in the owner's content store; empty for no files
  state BLOB NOT NULL,          -- likewise
  exact INTEGER NOT NULL,
  run TEXT NOT NULL,            -- of a start, as JSON, what a replay needs; otherwise empty
  PRIMARY KEY (sandbox, number)
) STRICT, WITHOUT ROWID;

-- What Slack, a webhook or a schedule has asked for. A closed row stays to tell a repeat by.
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key TEXT NOT NULL UNIQUE,
  origin TEXT NOT NULL,         -- the trigger's name; empty for Slack
  lane TEXT NOT NULL,           -- the sandbox's name
  received INTEGER NOT NULL,
  open INTEGER NOT NULL,
  task TEXT NOT NULL,           -- JSON
  progress TEXT NOT NULL        -- JSON
) STRICT;
CREATE INDEX open_jobs ON jobs (id, origin, lane) WHERE open;
CREATE INDEX jobs_by_origin ON jobs (origin, lane);

-- The sandboxes that are kept in step with object storage.
CREATE TABLE syncs (
  sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
  seq INTEGER NOT NULL DEFAULT 0,        -- the last event that is there
  checkpoint INTEGER NOT NULL DEFAULT 0  -- and the last checkpoint
) STRICT, WITHOUT ROWID;
