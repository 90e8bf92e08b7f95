# shellcheck shell=bash
# Where the room went, freeing it, and state that goes from under the daemon.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# mib_of CONDITION sums the parts `p` of `paddock df` that meet it.
mib_of() { paddock df --json | query "sum(p['bytes'] for p in rows[0]['parts'] if $1) >> 20"; }
would_prune() { paddock prune --dry-run --json "$@" | query '*(i["name"] for i in rows[0]["items"])'; }
listed() { paddock ls --json | query '*sorted(r["name"] for r in rows)'; }
folder_of() { echo "$PADDOCK_HOME/sandboxes/$(paddock ls --json | query "*(r['id'] for r in rows if r['name'] == '$1')")"; }
write_cache_profile() { printf '[files]\ncache = ["~/.kept"]\n' >~/cache.toml; }

Disk.PartsAddUpAndSharedContentCountsOnce() {
  write_cache_profile
  head -c 3M /dev/urandom >video
  jailed -n first -- 'head -c 2M /dev/urandom >~/big'
  jailed -n second -p ~/cache.toml -- 'head -c 1M /dev/urandom >~/.kept/big'
  same "$(mib_of 'p["sandbox"] == "first" and p["kind"] == "home"')" 2
  same "$(mib_of 'p["sandbox"] == "first" and p["kind"] == "checkpoints"')" 0
  compare "$(mib_of 'p["sandbox"] == "second" and p["kind"] == "checkpoints"')" -ge 3
  same "$(mib_of "p['project'] == '$PWD' and p['kind'] == 'cache'")" 1
  holds "$(paddock df)" first second "$PWD" 'in all'
  eventually df_agrees_with_du

  ln video "$PADDOCK_HOME/stray"
  same "$(paddock df --json | query 'rows[0]["linked_bytes"] >> 20')" 3
  same "$(mib_of 'p["kind"] == "other"')" 0
  rm video
  same "$(mib_of 'p["kind"] == "other"')" 3
}

df_agrees_with_du() {
  [ "$(paddock df --json | query 'rows[0]["bytes"]')" = "$(du -sB1 "$PADDOCK_HOME" | cut -f1)" ]
}

Disk.PruneGoesByAgeOrSizeAndSparesWhatRuns() {
  jailed -n old -- 'head -c 8M /dev/urandom >~/big'
  jailed -n young -- true
  paddock run -d -n busy -- sleep 600
  in_database "UPDATE events SET time = time - 40 * 86400000 WHERE sandbox IN
    (SELECT id FROM sandboxes WHERE name != 'young')"
  same "$(would_prune)" ''
  same "$(would_prune --older-than 50d)" ''
  same "$(would_prune --older-than 30d)" old
  same "$(would_prune --keep "$(($(mib_of True) - 2))MiB")" old
  same "$(would_prune --keep 1KiB)" 'old young'
  exits 125 paddock prune --older-than soon
  holds "$err" --older-than
  exits 125 paddock prune --keep 1KiB
  holds "$err" 'nothing was deleted' --force
  same "$(listed)" 'busy old young'

  paddock prune --older-than 30d --force
  same "$(listed)" 'busy young'
  paddock prune --keep 1KiB --force
  same "$(listed)" busy
  in_state busy running
}

Disk.PruneAsksAndNamesACopysWork() {
  echo text >file
  jailed -n box -- true
  paddock fork box copy
  paddock resume copy -- touch work
  term_start
  keys 'paddock prune --keep 1KiB' Enter
  shows 'copy .*work in its copy of the project that was not applied'
  shows 'Delete these'
  keys Enter
  shows 'nothing was deleted'
  same "$(listed)" 'box copy'
  keys 'clear; paddock prune --older-than 1ms && echo pruned $?' Enter y Enter
  shows 'pruned 0'
  same "$(listed)" ''
}

Disk.PruneTakesTheCachesOfAProjectThatIsGone() {
  write_cache_profile
  mkdir ~/gone ~/here
  for project in gone here; do
    jailed --rm --project ~/$project -p ~/cache.toml -- "echo $project >~/.kept/mark"
  done
  same "$(would_prune)" ''
  rmdir ~/gone
  paddock prune --force
  same "$(cat "$PADDOCK_HOME"/caches/*/mark)" here

  paddock run -d -n busy --project ~/here -p ~/cache.toml -- sleep 600
  same "$(would_prune --keep 1KiB)" ''
  paddock rm -f busy
  paddock prune --keep 1KiB --force
  same "$(ls "$PADDOCK_HOME/caches")" ''
}

Disk.ARunAtATerminalGivesTheNoticeOnce() {
  jailed true
  echo $((6 << 30)) >"$PADDOCK_HOME/size-notice"
  term_start
  keys 'paddock run -- true' Enter
  shows 'has grown to 6.0 GiB'
  absent "$PADDOCK_HOME/size-notice"
}

mount_a_disk_for_the_state() {
  mkdir "$PADDOCK_HOME"
  mount -t tmpfs -o "size=64m,mode=700,uid=${OWNER%:*},gid=${OWNER#*:}" none "$PADDOCK_HOME"
}

fill_the_disk() {
  exits 1 dd if=/dev/zero of="$PADDOCK_HOME/filler$1" bs=4k count=20000
  holds "$err" 'No space left'
}

# give_history NAME COUNT BYTES
give_history() {
  in_database "INSERT OR IGNORE INTO histories (sandbox) SELECT id FROM sandboxes WHERE name = '$1';
    INSERT INTO blobs (history, hash, data) SELECT histories.id, randomblob(8), randomblob($3)
    FROM generate_series(1, $2), histories JOIN sandboxes ON sandbox = sandboxes.id WHERE name = '$1'"
}

Disk.RmAndPruneWorkOnAFullDisk() {
  arrange mount_a_disk_for_the_state
  jailed -n long -- true
  jailed -n huge -- true
  kill_daemon -TERM
  give_history long 1000 10000
  give_history huge 1 8000000
  fill_the_disk 1
  paddock rm huge
  same "$(listed)" long
  fill_the_disk 2
  paddock prune --keep 1KiB --force
  same "$(listed)" ''
  compare "$(stat -c %s "$PADDOCK_HOME/paddock.db")" -lt 1000000
  jailed true
}

start_a_sleeper() {
  paddock run -d -n box -- sleep 600
  init=$(pgrep -o paddock-init)
  daemon=$(daemon_status pid)
}

LostState.EndsTheJailsAndTellsWhoIsAttached() {
  start_a_sleeper
  paddock run -- bash -c 'touch ready; sleep 600' 2>said &
  eventually test -e ready
  mv "$PADDOCK_HOME" ~/trash
  jailed -n fresh -- true
  exits 143 wait $!
  holds "$(cat said)" 'paddock.db was deleted or moved'
  eventually is_gone "$init"
  eventually is_gone "$daemon"
  # The daemon that left has not taken its successor's socket along.
  differs "$(daemon_status pid)" "$daemon"
  same "$(listed)" fresh
}

LostState.TheDatabaseAloneIsEnough() {
  start_a_sleeper
  rm "$PADDOCK_HOME/paddock.db"
  eventually is_gone "$init"
  eventually is_gone "$daemon"
  jailed -n fresh -- true
  same "$(listed)" fresh
}

LostState.TheSocketOrTheLockCostsNoJail() {
  start_a_sleeper
  rm "$PADDOCK_HOME/paddock.sock"
  in_state box running
  same "$(daemon_status pid)" "$daemon"
  rm "$PADDOCK_HOME/daemon.lock"
  eventually is_gone "$daemon"
  same "$(paddock exec box -- echo alive)" alive
}

LostState.OneSandboxsFolderEndsItsJailAlone() {
  start_a_sleeper
  paddock run -d -n other -- sleep 600
  rm -rf "$(folder_of box)"
  eventually is_gone "$init"
  eventually has_state box stopped
  same "$(paddock exec other -- echo alive)" alive
  paddock rm box
}

LostState.AJailWithNoDaemonEndsItself() {
  start_a_sleeper
  kill_daemon
  rm -rf "$PADDOCK_HOME"
  eventually is_gone "$init"
}

LostState.TheNextDaemonEndsAJailWhoseFolderWasMoved() {
  start_a_sleeper
  folder=$(folder_of box)
  kill_daemon
  mv "$folder" ~/trash
  in_state box stopped
  eventually is_gone "$init"
}
