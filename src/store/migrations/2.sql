-- From format 1 to 2: threads, search, named conversations and charges.

ALTER TABLE turns ADD COLUMN reply_messages INTEGER NOT NULL DEFAULT 1;  -- `reply` is the last
ALTER TABLE turns ADD COLUMN reasoning_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE turns ADD COLUMN agent TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN response_id TEXT;
CREATE INDEX turns_by_response ON turns (sandbox, response_id) WHERE response_id IS NOT NULL;

-- A short key for a sandbox's messages and blobs, and the counts that outlast their deletion.
CREATE TABLE histories (
  id INTEGER PRIMARY KEY,
  sandbox TEXT NOT NULL UNIQUE REFERENCES sandboxes ON DELETE CASCADE,
  turns INTEGER NOT NULL DEFAULT 0,
  threads INTEGER NOT NULL DEFAULT 0
) STRICT;

ALTER TABLE turns ADD COLUMN details_blob INTEGER;  -- where set, `details` is empty
ALTER TABLE turns ADD COLUMN thread INTEGER NOT NULL DEFAULT 0;
DROP INDEX turns_by_conversation;
CREATE INDEX turns_by_parent ON turns (sandbox, parent);
WITH RECURSIVE threaded (sandbox, number, thread) AS (
  SELECT sandbox, number, row_number() OVER (PARTITION BY sandbox ORDER BY number) FROM turns
  WHERE parent IS NULL UNION ALL
  SELECT turns.sandbox, turns.number, threaded.thread FROM threaded
  CROSS JOIN turns INDEXED BY turns_by_parent
  ON turns.sandbox = threaded.sandbox AND parent = threaded.number)
UPDATE turns SET thread = threaded.thread FROM threaded
  WHERE threaded.sandbox = turns.sandbox AND threaded.number = turns.number;
DROP INDEX turns_by_parent;
INSERT INTO histories SELECT NULL, sandbox, max(number), max(thread) FROM turns GROUP BY sandbox;

-- Indexes of whole hashes took as much room as a short turn's text, so these hold only the start.
ALTER TABLE blobs RENAME TO old_blobs;
CREATE TABLE blobs (
  id INTEGER PRIMARY KEY,
  history INTEGER NOT NULL REFERENCES histories ON DELETE CASCADE,
  hash BLOB NOT NULL,           -- its first 8 bytes
  base INTEGER,                 -- a blob whose bytes are the zstd prefix
  turn INTEGER,                 -- set if it is in `search`: the first turn that had it
  data BLOB NOT NULL            -- one zstd frame
) STRICT;
INSERT INTO blobs SELECT old.id, histories.id, substr(hash, 1, 8), base, NULL, data
  FROM old_blobs old CROSS JOIN histories USING (sandbox) ORDER BY old.id;
DROP TABLE old_blobs;
CREATE INDEX blobs_by_hash ON blobs (history, hash);

ALTER TABLE messages RENAME TO old_messages;
CREATE TABLE messages (
  id INTEGER PRIMARY KEY,
  history INTEGER NOT NULL REFERENCES histories ON DELETE CASCADE,
  parent INTEGER,
  wire_hash BLOB NOT NULL,      -- of the path from the root, as sent
  content_hash BLOB NOT NULL,   -- of the path from the root, normalised; new ones keep 16 bytes
  body INTEGER NOT NULL         -- a blob
) STRICT;
INSERT INTO messages SELECT old.id, histories.id, parent, wire_hash, content_hash, body
  FROM old_messages old CROSS JOIN histories USING (sandbox) ORDER BY old.id;
DROP TABLE old_messages;
CREATE INDEX messages_by_wire ON messages (history, substr(wire_hash, 1, 5));
CREATE INDEX messages_by_content ON messages (history, substr(content_hash, 1, 5));

-- Which blobs have which words, without their text or positions.
CREATE VIRTUAL TABLE search USING fts5 (text, content = '', detail = none, columnsize = 0);
CREATE VIRTUAL TABLE search_words USING fts5vocab (search, instance);
-- Only a dialect can read a message, so the turns of version 1 wait here for the first search.
CREATE TABLE unindexed (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  turn INTEGER NOT NULL,
  PRIMARY KEY (sandbox, turn)
) STRICT, WITHOUT ROWID;
INSERT INTO unindexed SELECT sandbox, number FROM turns;

CREATE TABLE conversations (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  name TEXT NOT NULL,
  dialect TEXT NOT NULL,
  turn INTEGER NOT NULL,        -- its latest
  message INTEGER,              -- its last: that turn's reply, unless it has been compacted since
  PRIMARY KEY (sandbox, name)
) STRICT, WITHOUT ROWID;
INSERT INTO conversations SELECT sandbox, conversation, dialect, max(number), reply FROM turns
  WHERE conversation != '' GROUP BY sandbox, conversation;

-- What is needed to answer a retry without a second turn.
CREATE TABLE replies (
  sandbox TEXT NOT NULL REFERENCES sandboxes ON DELETE CASCADE,
  turn INTEGER NOT NULL,
  key TEXT,                     -- the client's Idempotency-Key
  request_hash BLOB NOT NULL,
  state TEXT NOT NULL,          -- sending, delivered or lost
  content_type TEXT NOT NULL,
  body BLOB,                    -- one zstd frame; kept for the latest few
  UNIQUE (sandbox, key)
) STRICT;
CREATE INDEX replies_with_body ON replies (sandbox, turn) WHERE body IS NOT NULL;

-- No foreign key: a caller's spending outlives its sandboxes. Costs are in billionths of a dollar.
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
  cost INTEGER,                 -- NULL until a daemon has priced a turn of version 1
  priced INTEGER NOT NULL,
  estimated INTEGER NOT NULL
) STRICT;
CREATE INDEX charges_by_turn ON charges (sandbox, turn);
CREATE INDEX charges_reserved ON charges (owner) WHERE kind = 'reserved';
CREATE INDEX charges_unpriced ON charges (id) WHERE cost IS NULL;
INSERT INTO charges SELECT NULL, sandbox, owner, turns.started_at, 'turn', number, model, 1,
  input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, 0, NULL, 0, 0
  FROM turns JOIN sandboxes ON sandboxes.id = sandbox;

-- Sums of the settled charges: of a sandbox, with day -1, and of an owner on each UTC day.
CREATE TABLE spending (
  subject TEXT NOT NULL,
  day INTEGER NOT NULL,
  turns INTEGER NOT NULL,
  tokens INTEGER NOT NULL,
  cost INTEGER NOT NULL,
  PRIMARY KEY (subject, day)
) STRICT, WITHOUT ROWID;
