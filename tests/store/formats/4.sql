-- The schema of format 4.
CREATE TABLE sandboxes (id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, project TEXT
  NOT NULL, settings TEXT NOT NULL, profile TEXT NOT NULL, seed BLOB NOT NULL, created_at INTEGER
  NOT NULL, running INTEGER NOT NULL DEFAULT 0, jail TEXT NOT NULL DEFAULT '{}', started_at INTEGER,
  exit_code INTEGER, deadline INTEGER, UNIQUE (owner, name)) STRICT;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, sandbox TEXT NOT NULL, seq INTEGER NOT
  NULL, time INTEGER NOT NULL, kind TEXT NOT NULL, salt BLOB, payload TEXT, digest BLOB NOT NULL,
  chain BLOB NOT NULL, UNIQUE (sandbox, seq)) STRICT;
CREATE TABLE names (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, number INTEGER NOT
  NULL, name TEXT NOT NULL, PRIMARY KEY (sandbox, number)) STRICT, WITHOUT ROWID;
CREATE TABLE turns (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, number INTEGER NOT
  NULL, parent INTEGER, conversation TEXT NOT NULL, dialect TEXT NOT NULL, host TEXT NOT NULL, model
  TEXT NOT NULL, started_at INTEGER NOT NULL, ended_at INTEGER NOT NULL, envelope INTEGER NOT NULL,
  messages_at INTEGER NOT NULL, request INTEGER, new_messages INTEGER NOT NULL, reply INTEGER NOT
  NULL, details TEXT NOT NULL, stop_reason TEXT NOT NULL, input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL, cache_read_tokens INTEGER NOT NULL, cache_write_tokens INTEGER NOT
  NULL, reply_messages INTEGER NOT NULL DEFAULT 1, reasoning_tokens INTEGER NOT NULL DEFAULT 0,
  agent TEXT NOT NULL DEFAULT '', response_id TEXT, details_blob INTEGER, thread INTEGER NOT NULL
  DEFAULT 0, PRIMARY KEY (sandbox, number)) STRICT;
CREATE INDEX turns_by_request ON turns (request);
CREATE INDEX turns_by_reply ON turns (reply);
CREATE INDEX turns_by_response ON turns (sandbox, response_id) WHERE response_id IS NOT NULL;
CREATE TABLE histories (id INTEGER PRIMARY KEY, sandbox TEXT NOT NULL UNIQUE REFERENCES sandboxes ON
  DELETE CASCADE, turns INTEGER NOT NULL DEFAULT 0, threads INTEGER NOT NULL DEFAULT 0) STRICT;
CREATE TABLE blobs (id INTEGER PRIMARY KEY, history INTEGER NOT NULL REFERENCES histories ON DELETE
  CASCADE, hash BLOB NOT NULL, base INTEGER, turn INTEGER, data BLOB NOT NULL) STRICT;
CREATE INDEX blobs_by_hash ON blobs (history, hash);
CREATE TABLE messages (id INTEGER PRIMARY KEY, history INTEGER NOT NULL REFERENCES histories ON
  DELETE CASCADE, parent INTEGER, wire_hash BLOB NOT NULL, content_hash BLOB NOT NULL, body INTEGER
  NOT NULL) STRICT;
CREATE INDEX messages_by_wire ON messages (history, substr(wire_hash, 1, 5));
CREATE INDEX messages_by_content ON messages (history, substr(content_hash, 1, 5));
CREATE TABLE word_filters (blob INTEGER PRIMARY KEY REFERENCES blobs ON DELETE CASCADE, history
  INTEGER NOT NULL, filter BLOB NOT NULL) STRICT;
CREATE TABLE unindexed (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, turn INTEGER
  NOT NULL, PRIMARY KEY (sandbox, turn)) STRICT, WITHOUT ROWID;
CREATE TABLE conversations (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, name TEXT
  NOT NULL, dialect TEXT NOT NULL, turn INTEGER NOT NULL, message INTEGER, PRIMARY KEY (sandbox,
  name)) STRICT, WITHOUT ROWID;
CREATE TABLE replies (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, turn INTEGER NOT
  NULL, key TEXT, request_hash BLOB NOT NULL, state TEXT NOT NULL, content_type TEXT NOT NULL, body
  BLOB, judged INTEGER NOT NULL DEFAULT 0, UNIQUE (sandbox, key)) STRICT;
CREATE INDEX replies_with_body ON replies (sandbox, turn) WHERE body IS NOT NULL;
CREATE TABLE charges (id INTEGER PRIMARY KEY, sandbox TEXT NOT NULL, owner TEXT NOT NULL, time
  INTEGER NOT NULL, kind TEXT NOT NULL, turn INTEGER, model TEXT NOT NULL, turns INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL, cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL, reasoning_tokens INTEGER NOT NULL, cost INTEGER, priced
  INTEGER NOT NULL, estimated INTEGER NOT NULL, profile TEXT NOT NULL DEFAULT '', origin TEXT NOT
  NULL DEFAULT '', requester TEXT NOT NULL DEFAULT '') STRICT;
CREATE INDEX charges_by_turn ON charges (sandbox, turn);
CREATE INDEX charges_guessed ON charges (owner, time) WHERE NOT priced;
CREATE INDEX charges_reserved ON charges (owner) WHERE kind = 'reserved';
CREATE INDEX charges_unpriced ON charges (id) WHERE cost IS NULL;
CREATE TABLE spending (subject TEXT NOT NULL, day INTEGER NOT NULL, turns INTEGER NOT NULL, tokens
  INTEGER NOT NULL, cost INTEGER NOT NULL, PRIMARY KEY (subject, day)) STRICT, WITHOUT ROWID;
CREATE TABLE closed_approvals (number INTEGER PRIMARY KEY, id TEXT NOT NULL, sandbox TEXT NOT NULL,
  owner TEXT NOT NULL, how TEXT NOT NULL) STRICT;
CREATE TABLE open_approvals (id TEXT PRIMARY KEY, sandbox TEXT NOT NULL REFERENCES sandboxes ON
  DELETE CASCADE) STRICT, WITHOUT ROWID;
CREATE TABLE answers (id TEXT NOT NULL, owner TEXT NOT NULL, profile TEXT NOT NULL, sandbox TEXT
  REFERENCES sandboxes ON DELETE CASCADE, origin TEXT NOT NULL, digest BLOB NOT NULL, allowed
  INTEGER NOT NULL, kind TEXT NOT NULL, summary TEXT NOT NULL, given_by TEXT NOT NULL, time INTEGER
  NOT NULL, covers TEXT NOT NULL DEFAULT '') STRICT;
CREATE INDEX answers_by_digest ON answers (digest);
CREATE INDEX answers_by_sandbox ON answers (sandbox);
CREATE TABLE timelines (sandbox TEXT PRIMARY KEY, owner TEXT NOT NULL, expired INTEGER NOT NULL
  DEFAULT 0) STRICT, WITHOUT ROWID;
CREATE TABLE commands (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, process INTEGER
  NOT NULL, request TEXT NOT NULL, started_at INTEGER NOT NULL, ended_at INTEGER, exit_code INTEGER,
  reason TEXT NOT NULL DEFAULT '', stdout_bytes INTEGER NOT NULL DEFAULT 0, stderr_bytes INTEGER NOT
  NULL DEFAULT 0, kept_bytes INTEGER NOT NULL DEFAULT 0, stdout_from INTEGER NOT NULL DEFAULT 0,
  stderr_from INTEGER NOT NULL DEFAULT 0, stdout BLOB NOT NULL DEFAULT x'', stderr BLOB NOT NULL
  DEFAULT x'', PRIMARY KEY (sandbox, process)) STRICT;
CREATE INDEX commands_by_end ON commands (sandbox, ended_at, kept_bytes);
CREATE TABLE output_progress (sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE,
  progress TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE sinks (name TEXT PRIMARY KEY, shipped INTEGER, signed INTEGER NOT NULL DEFAULT 0, syncs
  INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID;
CREATE TABLE unshipped (event INTEGER PRIMARY KEY, name TEXT, salt BLOB NOT NULL, payload TEXT NOT
  NULL) STRICT;
CREATE TABLE deliveries (sandbox TEXT NOT NULL, turn INTEGER NOT NULL, place INTEGER NOT NULL,
  message TEXT NOT NULL, PRIMARY KEY (sandbox, turn, place), FOREIGN KEY (sandbox, turn) REFERENCES
  turns ON DELETE CASCADE) STRICT;
CREATE TABLE checkpoints (sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE, number
  INTEGER NOT NULL, kind TEXT NOT NULL, turn INTEGER NOT NULL, time INTEGER NOT NULL, tree BLOB NOT
  NULL, state BLOB NOT NULL, exact INTEGER NOT NULL, run TEXT NOT NULL, repository BLOB NOT NULL
  DEFAULT x'', left_out BLOB NOT NULL DEFAULT x'', witnessed TEXT NOT NULL DEFAULT '', PRIMARY KEY
  (sandbox, number)) STRICT, WITHOUT ROWID;
CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, origin TEXT NOT
  NULL, lane TEXT NOT NULL, received INTEGER NOT NULL, open INTEGER NOT NULL, task TEXT NOT NULL,
  progress TEXT NOT NULL) STRICT;
CREATE INDEX open_jobs ON jobs (id, origin, lane) WHERE open;
CREATE INDEX jobs_by_origin ON jobs (origin, lane);
CREATE TABLE syncs (sandbox TEXT PRIMARY KEY REFERENCES sandboxes ON DELETE CASCADE, seq INTEGER NOT
  NULL DEFAULT 0, checkpoint INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID;
CREATE INDEX sandboxes_by_age ON sandboxes (owner, created_at, id);
CREATE INDEX sandboxes_by_state ON sandboxes (owner, running, created_at, id);
CREATE INDEX sandboxes_by_deadline ON sandboxes (deadline) WHERE deadline IS NOT NULL;
CREATE TABLE labels (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  label TEXT NOT NULL,
  owner TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  PRIMARY KEY (sandbox, label)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_by_age ON labels (owner, label, created_at, sandbox);
PRAGMA application_id = 1348559979;
PRAGMA user_version = 4;
