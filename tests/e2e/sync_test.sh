# shellcheck shell=bash
# Syncing to a bucket that is as strict as AWS, R2 and GCS say they are, or that refuses.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/storage.sh
source "$SOURCE/tests/e2e/storage.sh"

there() { PADDOCK_HOME=$HOME/second "$@"; }

set_up_Sync() {
  arrange start_storage_stand_in
  use_storage
  there use_storage
  echo 'storage.sync = true' >~/p.toml
  storage_rules no-list one-a-second
}

stored_keys() {
  storage_rules
  s3 '/box?list-type=2&max-keys=1000' | grep -oP '<Key>\K[^<]*'
}

# is_in_the_bucket FILE
is_in_the_bucket() {
  head=$(stored_keys | grep head)
  same "$(there paddock import "s3://box/${head%sync/head}")" box
  exits 0 there paddock resume box -- test -e "$1"
}

Sync.NeedsNoListingAndOneWriteASecond() {
  exits 0 paddock run --rm -n box -p ~/p.toml -- touch last
  same "$(paddock ls --json)" ''
  is_in_the_bucket last
}

Sync.ARunThatIsNotSyncedFailsAndIsKeptUntilItIs() {
  storage_rules no-put
  exits 125 paddock run -q --rm -n box -p ~/p.toml -- touch last
  holds "$err" 'did not reach the bucket, so it is kept' '403 AccessDenied'
  kill_daemon
  in_state box stopped

  storage_rules no-list one-a-second
  becomes '' paddock ls --json
  is_in_the_bucket last
}

Sync.ATtlWaitsForItAndACommandKeepsItsOwnFailure() {
  storage_rules no-put
  echo 'limits.ttl = "1s"' | tee ~/brief.toml >>~/p.toml
  exits 3 paddock run -n box -p ~/p.toml -- sh -c 'touch last; exit 3'
  holds "$err" 'did not reach the bucket'
  paddock run -n later -p ~/brief.toml -- true
  eventually not has_state later stopped
  in_state box stopped

  storage_rules
  becomes '' paddock ls --json
  is_in_the_bucket last
}

Sync.ARunWithoutALastCheckpointIsNotSynced() {
  exits 125 paddock run --rm --broad -n box -p ~/p.toml -- true
  holds "$err" 'left no checkpoint'
  in_state box stopped
}

Sync.ForgettingNeedsNoListing() {
  paddock run -n box -p ~/p.toml -- touch last
  paddock forget box
  keys=$(stored_keys)
  named=$(s3 "/box/$(grep head <<<"$keys")" | tail -1 |
    query '*sorted({*rows[0]["rows"], *rows[0]["objects"]})')
  same "$(grep -oE '[0-9a-f]{64}' <<<"$keys" | xargs)" "$named"
  is_in_the_bucket last
}

left_by_pruning() {
  paddock prune --keep 1KiB -f &>/dev/null
  paddock ls --json
}

Sync.PruningWaitsForIt() {
  storage_rules no-put
  exits 125 paddock run -n box -p ~/p.toml -- touch last
  exits 0 paddock prune --keep 1KiB -f
  holds "$err" 'box stays: its last state is not synced yet'
  in_state box stopped

  storage_rules
  becomes '' left_by_pruning
  is_in_the_bucket last
}

# As root, no file resists its deletion.
# tags: user-only
Sync.ARemovalThatWasCutShortIsNeitherRunNorWaitedFor() {
  storage_rules no-put
  exits 125 paddock run -n box -p ~/p.toml -- touch last
  chmod a-w "$PADDOCK_HOME/sandboxes"
  exits 125 paddock rm box
  chmod u+w "$PADDOCK_HOME/sandboxes"
  exits 125 paddock resume box -- true
  holds "$err" 'removal was cut short'
  kill_daemon
  becomes '' paddock ls --json
}

# tags: full
Sync.ARunDoesNotWaitForASilentServer() {
  storage_rules hang
  exits 125 paddock run --rm -n box -p ~/p.toml -- touch last
  holds "$err" 'does not answer'
  storage_rules
  becomes '' paddock ls --json
  is_in_the_bucket last
}
