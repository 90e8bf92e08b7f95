ALTER TABLE checkpoints ADD COLUMN repository BLOB NOT NULL DEFAULT x'';
ALTER TABLE checkpoints ADD COLUMN left_out BLOB NOT NULL DEFAULT x'';
ALTER TABLE checkpoints ADD COLUMN witnessed TEXT NOT NULL DEFAULT '';

CREATE TABLE closed_approvals (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  sandbox TEXT NOT NULL,
  owner TEXT NOT NULL,
  how TEXT NOT NULL
) STRICT;

-- One index of all words made each deletion read it whole. The next search fills in the filters.
DROP TABLE search_words;
DROP TABLE search;
CREATE TABLE word_filters (
  blob INTEGER PRIMARY KEY REFERENCES blobs ON DELETE CASCADE,
  history INTEGER NOT NULL,
  filter BLOB NOT NULL
) STRICT;
INSERT OR IGNORE INTO unindexed SELECT sandbox, number FROM turns;

ALTER TABLE charges ADD COLUMN profile TEXT NOT NULL DEFAULT '';
ALTER TABLE charges ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE charges ADD COLUMN requester TEXT NOT NULL DEFAULT '';
UPDATE charges SET profile = known.name
FROM (SELECT id, iif(json_valid(settings), json_extract(settings, '$.profile_name'), '') AS name
      FROM sandboxes) known
WHERE known.id = sandbox AND known.name != '';
CREATE INDEX charges_guessed ON charges (owner, time) WHERE NOT priced;

ALTER TABLE answers ADD COLUMN covers TEXT NOT NULL DEFAULT '';

ALTER TABLE sandboxes ADD COLUMN deadline INTEGER;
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
