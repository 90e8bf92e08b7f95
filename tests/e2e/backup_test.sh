# shellcheck shell=bash
# `paddock backup` and `paddock restore`, of a personal daemon and of a service.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

BACKUP=$HOME/state.backup

# Puts the backup in the place of the state folder, which becomes ~/lost.
go_back() {
  kill_daemon -TERM
  rm -rf ~/lost
  mv "$PADDOCK_HOME" ~/lost
  paddock restore "$BACKUP"
}

# For a jail: all that there is to say of the files in its folder.
describe_files() {
  find . -mindepth 1 ! -type d -printf '%p %y %m %n %s %T@ %l\n' | sort
  find . -mindepth 1 -type d -printf '%p %m %T@\n' | sort
  find . -type f -size -10M -exec sha256sum {} + | sort
}

make_odd_files() {
  mkdir -p ~/odd/shut
  cd ~/odd || return
  head -c 3M /dev/urandom >large
  printf 'x' >$'line\nbreak\xff'
  install -m 751 /dev/null shut/program
  ln large shut/twin
  ln -s /etc/passwd outside
  mkfifo pipe
  truncate -s 100G holes
  echo end >>holes
  chmod 500 shut
}

# tags: root
Backup.ARestoreBringsBackSandboxesTheirFilesAndTheKeys() {
  head -c 1M /dev/urandom >first
  paddock run -n box -- bash -c "echo made >made; $(script_of make_odd_files)"
  look="cd ~/odd; $(script_of describe_files)"
  files=$(paddock resume box -- bash -c "$look")
  changes=$(paddock diff box)
  key=$(paddock audit key)
  paddock backup "$BACKUP"
  same "$(stat -c %a "$BACKUP")" 600
  compare "$(stat -c %s "$BACKUP")" -lt 10000000
  paddock rm box

  go_back
  same "$(stat -c %a "$PADDOCK_HOME" "$PADDOCK_HOME"/{paddock.db,audit-key.pem} | xargs)" '700 600 600'
  same "$(paddock audit key)" "$key"
  same "$(paddock diff box)" "$changes"
  same "$(paddock resume box -- bash -c "$look")" "$files"
  holds "$(paddock audit verify)" intact
}

Backup.NothingIsOverwrittenAndNoDamageIsRestored() {
  head -c 100K /dev/urandom >file
  paddock run -n box -- true
  paddock backup "$BACKUP"
  refused 'exists already' paddock backup "$BACKUP"
  refused 'outside the state folder' paddock backup "$PADDOCK_HOME/inside"
  refused 'paddock.db' paddock backup --state ~/project ~/none
  absent ~/none
  refused 'is not empty' paddock restore "$BACKUP"
  in_state box ''

  size=$(stat -c %s "$BACKUP")
  head -c $((size - 37)) "$BACKUP" >~/no-end
  head -c $((size / 2)) "$BACKUP" >~/half
  { head -c 5000 "$BACKUP" && printf 'spoiled!' && tail -c +5009 "$BACKUP"; } >~/spoiled
  cat "$BACKUP" file >~/long
  sed '1s/backup 1/backup 2/' "$BACKUP" >~/later
  refused 'cut short' paddock restore --state ~/new ~/no-end
  refused 'cut short' paddock restore --state ~/new ~/half
  refused 'damaged after byte' paddock restore --state ~/new ~/spoiled
  refused 'goes on after its end' paddock restore --state ~/new ~/long
  refused 'upgrade Paddock' paddock restore --state ~/new ~/later
  refused 'not a Paddock backup' paddock restore --state ~/new file
  same "$(ls ~/new)" daemon.lock
  refused 'is using' flock ~/new/daemon.lock paddock restore --state ~/new "$BACKUP"
  paddock restore --state ~/new "$BACKUP"
  holds "$(paddock audit verify --database ~/new/paddock.db)" intact
}

# tags: user-only
Backup.WhatCannotBeReadIsNamedAndTheRestIsKept() {
  paddock run -n box -- sh -c 'echo kept >~/open; install -m 0 /dev/null ~/shut'
  exits 1 paddock backup "$BACKUP"
  matches "$err" 'left out sandboxes/[^ ]*/home/shut: .*denied'
  go_back
  same "$(paddock resume box -- sh -c 'cat ~/open')" kept
}

Backup.ACopyOnTheSameMachineLeavesTheOriginalsJailsAlone() {
  paddock run -d -n box -- sleep 200
  paddock backup "$BACKUP"
  paddock restore --state ~/drill "$BACKUP"
  holds "$(PADDOCK_HOME=~/drill paddock log box)" jail.ended
  paddock exec box -- true
  in_state box running
}

problems() {
  exits 1 paddock audit verify --json "$@"
  query '*sorted({r["problem"] for r in rows[:-1]})' <<<"$out"
}

Backup.ARestoreIsNoTamperingAndHidesNone() {
  paddock run -n box -- true
  paddock run -n other -- true
  paddock audit head >~/before.head
  paddock backup "$BACKUP"
  paddock resume box -- true
  paddock run -n later -- true
  paddock audit head >~/after.head

  go_back
  paddock resume box -- echo another history
  heads=(--head ~/before.head --head ~/after.head --head ~/lost/audit-heads.jsonl)
  exits 0 paddock audit verify "${heads[@]}"
  matches "$out" 'restored at .* lost the events under [1-9][0-9]* signed heads'
  paddock audit head >~/restored.head
  kill_daemon -TERM
  cp "$PADDOCK_HOME/paddock.db" ~/sound.db

  # tampered SQL HEADS prints what is found in a copy of the database.
  tampered() {
    cp ~/sound.db ~/tampered.db
    sqlite3 ~/tampered.db "$1"
    problems --database ~/tampered.db --head "$2"
  }
  last_of="SELECT max(events.id) FROM events JOIN sandboxes ON sandboxes.id = sandbox WHERE name ="
  same "$(tampered "DELETE FROM events WHERE id = ($last_of 'box')" ~/restored.head)" cut
  holds "$(tampered "DELETE FROM events WHERE id = ($last_of 'other')" ~/after.head)" 'bad_restore cut'
  holds "$(tampered "DELETE FROM events WHERE kind = 'daemon.restored'" ~/after.head)" timeline_removed
  holds "$(tampered "UPDATE events SET payload = json_set(payload, '$.time', '2999')
    WHERE kind = 'daemon.restored'" ~/after.head)" bad_restore
}

Backup.ARestoreDoesNotCoverWhatWasCutBeforeItsBackup() {
  paddock run -n box -- true
  paddock audit head >~/before.head
  kill_daemon -TERM
  in_database "DELETE FROM events WHERE id = (SELECT max(events.id) FROM events
    JOIN sandboxes ON sandboxes.id = sandbox)"
  paddock backup "$BACKUP"
  go_back
  same "$(problems --head ~/before.head)" cut
}

count_large_objects() { find "$PADDOCK_HOME"/content/*/large -type f | wc -l; }
count_folders() { find "$PADDOCK_HOME/sandboxes" -mindepth 1 -maxdepth 1 | wc -l; }

Backup.ARemovalGoesOnMeanwhileAndItsFilesWait() {
  head -c 1M /dev/urandom >file
  paddock run -n box -- true
  large=$(count_large_objects)
  compare "$large" -gt 0
  # As a backup does.
  exec {lock}<"$PADDOCK_HOME"
  flock "$lock"
  paddock rm box
  same "$(paddock ls -a --json)" ''
  paddock run --rm -n passing -- true
  same "$(count_folders)" 2
  compare "$(count_large_objects)" -ge "$large"
  flock -u "$lock"
  becomes 0 count_folders
  becomes 0 count_large_objects
}

# Makes and removes sandboxes, each with a checkpoint of a large file of its own.
churn() {
  local number
  for number in {1..200}; do
    [ ! -e enough ] || return 0
    as "$1" run -n "s$number" -- sh -c 'head -c 400K /dev/urandom >data; sha256sum data >~/sum'
    if ((number > 2)); then as "$1" rm "s$((number - 2))"; fi
    echo >>rounds
  done
}

has_rounds() { [ "$(wc -l <rounds)" -ge "$1" ]; }

set_up_BackupService() {
  set_up_Service
  sed -i '/^max_sandboxes/d' etc/daemon.toml
  reload ok
}

# restore_service FILE
restore_service() {
  kill_service
  rm -rf state
  paddock restore "$1" --state state
  start_daemon
}

# tags: root-only
BackupService.EachBackupUnderLoadIsWhole() {
  as 5001 run -n steady -- sh -c 'echo kept >note'
  touch rounds
  churn 5001 &
  first=$!
  churn 5002 &
  second=$!
  for number in 1 2 3; do
    eventually has_rounds $((3 + number * 2))
    paddock backup --state state "backup$number"
  done
  touch enough
  wait $first
  wait $second
  as 5001 audit head >user5001/last.head
  chmod 644 user5001/last.head

  for number in 1 2 3; do
    restore_service "backup$number"
    same "$(find state ! -user daemon)" ''
    same "$(in_database 'PRAGMA integrity_check')" ok
    holds "$(as 5001 audit verify --head ../last.head)" intact
    same "$(as 5001 resume steady -- cat note)" kept
    checked=0
    # Those whose command had ended, and whose removal had not begun.
    finished=$(in_database "SELECT iif(owner = 'first', 5001, 5002) || '/' || name FROM sandboxes
      WHERE exit_code = 0 AND jail LIKE '%urandom%' AND settings ->> 'unfilled' IS NOT 1")
    for each in $finished; do
      as "${each%/*}" export "${each#*/}" "../$number-${each#*/}.paddock"
      as "${each%/*}" resume "${each#*/}" -- sh -c 'sha256sum -c ~/sum'
      checked=$((checked + 1))
    done
    compare $checked -ge 2
  done
}
