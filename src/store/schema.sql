-- Today's schema, from which a new database is made. To change it, add the next file to
-- migrations/, which takes an existing database to exactly this, and keep the new format in
-- tests/store/formats. A released migration never changes.
--
-- Times are milliseconds since the epoch, hashes are SHA-256, and costs are billionths of a dollar.

-- SANDBOXES

CREATE TABLE sandboxes (
  id TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  project TEXT NOT NULL,
  settings TEXT NOT NULL,       -- JSON
  profile TEXT NOT NULL,        -- JSON list of layers
  seed BLOB NOT NULL,           -- random; placeholders derive from it
  created_at INTEGER NOT NULL,
  running INTEGER NOT NULL DEFAULT 0,
  jail TEXT NOT NULL DEFAULT '{}',  -- JSON about the latest jail
  started_at INTEGER,
  exit_code INTEGER,
  deadline INTEGER,
  UNIQUE (owner, name)
) STRICT;
CREATE INDEX sandboxes_by_age ON sandboxes (owner, created_at, id);
CREATE INDEX sandboxes_by_state ON sandboxes (owner, running, created_at, id);
CREATE INDEX sandboxes_by_deadline ON sandboxes (deadline) WHERE deadline IS NOT NULL;

-- The labels in the sandboxes' settings, again, in the order in which they are listed.
CREATE TABLE labels (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  label TEXT NOT NULL,          -- KEY=VALUE
  owner TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  PRIMARY KEY (sandbox, label)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_by_age ON labels (owner, label, created_at, sandbox);

-- The host names that a sandbox has looked up. The number gives a name its address in the jail.
CREATE TABLE names (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  number INTEGER NOT NULL,
  name TEXT NOT NULL,
  PRIMARY KEY (sandbox, number)
) STRICT, WITHOUT ROWID;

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
  -- These describe this machine's files, so archives lack them.
  repository BLOB NOT NULL DEFAULT x'',  -- a tree: git's folder, where it lies outside the project
  left_out BLOB NOT NULL DEFAULT x'',    -- a tree that names what `tree` leaves out
  witnessed TEXT NOT NULL DEFAULT '',    -- JSON: who was at work since the checkpoint before
  PRIMARY KEY (sandbox, number)
) STRICT, WITHOUT ROWID;

-- The sandboxes that are kept in step with object storage.
CREATE TABLE syncs (
  sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
  seq INTEGER NOT NULL DEFAULT 0,        -- the last event that is there
  checkpoint INTEGER NOT NULL DEFAULT 0  -- and the last checkpoint
) STRICT, WITHOUT ROWID;

-- TIMELINES

-- No foreign key: events outlive their sandbox, as tombstones without salt or payload.
CREATE TABLE events (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  sandbox TEXT NOT NULL,
  seq INTEGER NOT NULL,
  time INTEGER NOT NULL,
  kind TEXT NOT NULL,
  salt BLOB,
  payload TEXT,
  digest BLOB NOT NULL,
  chain BLOB NOT NULL,
  UNIQUE (sandbox, seq)
) STRICT;

-- No foreign key: a caller may verify the timeline of a sandbox that it has removed. One that was
-- removed before format 3, and had no charge, has no row.
CREATE TABLE timelines (
  sandbox TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  expired INTEGER NOT NULL DEFAULT 0  -- the last event that audit.keep has dealt with
) STRICT, WITHOUT ROWID;

-- How far the output of a sandbox's latest jail is on the timeline.
CREATE TABLE output_progress (
  sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
  progress TEXT NOT NULL              -- JSON
) STRICT, WITHOUT ROWID;

-- The latest commands that ran in a sandbox's jails.
CREATE TABLE commands (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  process INTEGER NOT NULL,
  request TEXT NOT NULL,              -- JSON
  started_at INTEGER NOT NULL,
  ended_at INTEGER,
  exit_code INTEGER,
  reason TEXT NOT NULL DEFAULT '',
  stdout_bytes INTEGER NOT NULL DEFAULT 0,
  stderr_bytes INTEGER NOT NULL DEFAULT 0,
  kept_bytes INTEGER NOT NULL DEFAULT 0,
  stdout_from INTEGER NOT NULL DEFAULT 0,
  stderr_from INTEGER NOT NULL DEFAULT 0,
  stdout BLOB NOT NULL DEFAULT x'',   -- each stream from that offset on
  stderr BLOB NOT NULL DEFAULT x'',
  PRIMARY KEY (sandbox, process)
) STRICT;
CREATE INDEX commands_by_end ON commands (sandbox, ended_at, kept_bytes);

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

-- HISTORY

-- A short key for a sandbox's messages and blobs, and the counts that outlast their deletion.
CREATE TABLE histories (
  id INTEGER PRIMARY KEY,
  sandbox TEXT NOT NULL UNIQUE REFERENCES sandboxes ON DELETE CASCADE,
  turns INTEGER NOT NULL DEFAULT 0,
  threads INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE blobs (
  id INTEGER PRIMARY KEY,
  history INTEGER NOT NULL REFERENCES histories ON DELETE CASCADE,
  hash BLOB NOT NULL,           -- its first 8 bytes
  base INTEGER,                 -- a blob whose bytes are the zstd prefix
  turn INTEGER,                 -- set if it is indexed: the first turn that had it
  data BLOB NOT NULL            -- one zstd frame
) STRICT;
CREATE INDEX blobs_by_hash ON blobs (history, hash);

CREATE TABLE messages (
  id INTEGER PRIMARY KEY,
  history INTEGER NOT NULL REFERENCES histories ON DELETE CASCADE,
  parent INTEGER,
  wire_hash BLOB NOT NULL,      -- of the path from the root, as sent
  content_hash BLOB NOT NULL,   -- of that path, normalised: 16 bytes, or 32 if from format 1
  body INTEGER NOT NULL         -- a blob
) STRICT;
-- Indexes of whole hashes would take as much room as a short turn's text.
CREATE INDEX messages_by_wire ON messages (history, substr(wire_hash, 1, 5));
CREATE INDEX messages_by_content ON messages (history, substr(content_hash, 1, 5));

CREATE TABLE turns (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  number INTEGER NOT NULL,
  parent INTEGER,               -- the turn that this one continues
  conversation TEXT NOT NULL,   -- empty unless the client named one
  dialect TEXT NOT NULL,
  host TEXT NOT NULL,
  model TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  ended_at INTEGER NOT NULL,
  envelope INTEGER NOT NULL,    -- a blob: the request without its messages
  messages_at INTEGER NOT NULL, -- where in the envelope they go
  request INTEGER,              -- the last message sent
  new_messages INTEGER NOT NULL,
  reply INTEGER NOT NULL,       -- the reply's last message
  details TEXT NOT NULL,        -- JSON: the reply without its content
  stop_reason TEXT NOT NULL,
  input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  reply_messages INTEGER NOT NULL DEFAULT 1,
  reasoning_tokens INTEGER NOT NULL DEFAULT 0,
  agent TEXT NOT NULL DEFAULT '',
  response_id TEXT,
  details_blob INTEGER,         -- where set, it has the details, and `details` is empty
  thread INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (sandbox, number)
) STRICT;
CREATE INDEX turns_by_request ON turns (request);
CREATE INDEX turns_by_reply ON turns (reply);
CREATE INDEX turns_by_response ON turns (sandbox, response_id) WHERE response_id IS NOT NULL;

CREATE TABLE conversations (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  name TEXT NOT NULL,
  dialect TEXT NOT NULL,
  turn INTEGER NOT NULL,        -- its latest
  message INTEGER,              -- its last: that turn's reply, unless it has been compacted since
  PRIMARY KEY (sandbox, name)
) STRICT, WITHOUT ROWID;

-- What is needed to answer a retry without a second turn.
CREATE TABLE replies (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  turn INTEGER NOT NULL,
  key TEXT,                     -- the client's Idempotency-Key
  request_hash BLOB NOT NULL,
  state TEXT NOT NULL,          -- sending, delivered or lost
  content_type TEXT NOT NULL,
  body BLOB,                    -- one zstd frame; kept for the latest few
  -- Until this is set, `body` is the provider's, and its calls must pass the gate to be replayed.
  judged INTEGER NOT NULL DEFAULT 0,
  UNIQUE (sandbox, key)
) STRICT;
CREATE INDEX replies_with_body ON replies (sandbox, turn) WHERE body IS NOT NULL;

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

-- Which words a blob may have, as in store/words.h.
CREATE TABLE word_filters (
  blob INTEGER PRIMARY KEY REFERENCES blobs ON DELETE CASCADE,
  history INTEGER NOT NULL,
  filter BLOB NOT NULL
) STRICT;

-- Only a dialect can read a message, so turns that came by a fork, an import or a migration wait
-- here for the next search.
CREATE TABLE unindexed (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  turn INTEGER NOT NULL,
  PRIMARY KEY (sandbox, turn)
) STRICT, WITHOUT ROWID;

-- SPENDING

-- No foreign key: a caller's spending outlives its sandboxes.
CREATE TABLE charges (
  id INTEGER PRIMARY KEY,
  sandbox TEXT NOT NULL,
  owner TEXT NOT NULL,
  time INTEGER NOT NULL,
  kind TEXT NOT NULL,           -- reserved, or as in store/charges.h
  turn INTEGER,
  model TEXT NOT NULL,
  turns INTEGER NOT NULL,       -- 0 or 1
  input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  reasoning_tokens INTEGER NOT NULL,
  cost INTEGER,                 -- NULL until a daemon has priced a turn from format 1
  priced INTEGER NOT NULL,
  estimated INTEGER NOT NULL,
  -- These are of the run that made the call, and empty where it had none.
  profile TEXT NOT NULL DEFAULT '',
  origin TEXT NOT NULL DEFAULT '',  -- the trigger's name
  requester TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX charges_by_turn ON charges (sandbox, turn);
CREATE INDEX charges_guessed ON charges (owner, time) WHERE NOT priced;
CREATE INDEX charges_reserved ON charges (owner) WHERE kind = 'reserved';
CREATE INDEX charges_unpriced ON charges (id) WHERE cost IS NULL;

-- Sums of the settled charges: of a sandbox, with day -1, and of an owner on each UTC day.
CREATE TABLE spending (
  subject TEXT NOT NULL,
  day INTEGER NOT NULL,
  turns INTEGER NOT NULL,
  tokens INTEGER NOT NULL,
  cost INTEGER NOT NULL,
  PRIMARY KEY (subject, day)
) STRICT, WITHOUT ROWID;

-- APPROVALS

-- What they ask is kept apart, as in approvals/shelf.h.
CREATE TABLE open_approvals (
  id TEXT PRIMARY KEY,
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- The latest, to tell one who answers late why. No foreign key: the sandbox may be gone by then.
CREATE TABLE closed_approvals (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  sandbox TEXT NOT NULL,
  owner TEXT NOT NULL,
  how TEXT NOT NULL
) STRICT;

-- Those that are remembered.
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
  time INTEGER NOT NULL,
  covers TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX answers_by_digest ON answers (digest);
CREATE INDEX answers_by_sandbox ON answers (sandbox);

-- TRIGGERS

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
