-- The schema of format 1, as it was released.
CREATE TABLE sandboxes (
  id TEXT PRIMARY KEY,
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  project TEXT NOT NULL,
  settings TEXT NOT NULL,       -- JSON, fixed at creation
  profile TEXT NOT NULL,        -- JSON list of layers
  seed BLOB NOT NULL,           -- random; placeholders derive from it
  created_at INTEGER NOT NULL,
  running INTEGER NOT NULL DEFAULT 0,
  jail TEXT NOT NULL DEFAULT '{}',  -- JSON about the latest jail
  started_at INTEGER,
  exit_code INTEGER,
  UNIQUE (owner, name)
) STRICT;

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

CREATE TABLE names (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  number INTEGER NOT NULL,
  name TEXT NOT NULL,
  PRIMARY KEY (sandbox, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE blobs (
  id INTEGER PRIMARY KEY,
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  hash BLOB NOT NULL,
  base INTEGER,                 -- a blob without a base, whose bytes are the zstd prefix
  data BLOB NOT NULL,           -- one zstd frame
  UNIQUE (sandbox, hash)
) STRICT;

CREATE TABLE messages (
  id INTEGER PRIMARY KEY,
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  parent INTEGER,
  wire_hash BLOB NOT NULL,      -- of the path from the root, as sent
  content_hash BLOB NOT NULL,   -- of the path from the root, normalised
  body INTEGER NOT NULL,        -- a blob
  UNIQUE (sandbox, wire_hash)
) STRICT;
CREATE INDEX messages_by_content ON messages (sandbox, content_hash);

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
  reply INTEGER NOT NULL,       -- a message
  details TEXT NOT NULL,        -- JSON: the reply without its content
  stop_reason TEXT NOT NULL,
  input_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  PRIMARY KEY (sandbox, number)
) STRICT;
CREATE INDEX turns_by_conversation ON turns (sandbox, conversation, number);
CREATE INDEX turns_by_request ON turns (request);
CREATE INDEX turns_by_reply ON turns (reply);
PRAGMA application_id = 1348559979;
PRAGMA user_version = 1;
