# shellcheck shell=bash
# The record of a sandbox: its hash chain, its retention, and the output that it holds.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

DB=$PADDOCK_HOME/paddock.db
OF_BOX="sandbox = (SELECT id FROM sandboxes WHERE name = 'box')"

# Restarts the daemon with that setting in [audit].
configure_audit() {
  printf '[audit]\n%s\n' "$1" >"$PADDOCK_HOME/daemon.toml"
  kill_daemon -TERM
}

# said SANDBOX STREAM [PROCESS] prints the recorded output, byte for byte.
said() {
  local wanted="r.get('stream') == '$2' and r['process'] == ${3:-1}"
  paddock log --json "$1" | query "''.join(r['text'] for r in rows if $wanted), end=''"
}

# verify_after SQL STATUS verifies a sound database that has been changed so, and sets $out.
verify_after() {
  cp "$SCRATCH/sound.db" "$DB"
  in_database "$1"
  exits "$2" paddock audit verify
  kill_daemon
  rm -f "$DB"-*
}

# verify_finds PROBLEM [ARGUMENT...]
verify_finds() {
  exits 1 paddock audit verify --json "${@:2}"
  same "$(query '*[r["problem"] for r in rows[:-1]]' <<<"$out")" "$1"
}

verify_finds_nothing() {
  exits 0 paddock audit verify --json "$@"
  same "$(query 'rows[:-1]' <<<"$out")" '[]'
}

Audit.FindsEachWayOfTamperingWithTheDatabase() {
  key=$SCRATCH/key head=$SCRATCH/head sound=$SCRATCH/sound.db
  paddock run -n box -- sh -c 'echo one; echo two >&2' >/dev/null
  paddock run -n other -- true
  paddock audit key >"$key"
  paddock audit head >"$head"
  kill_daemon -TERM
  cp "$DB" "$sound"

  verify_after 'SELECT 1' 0
  starts "$out" 'intact: 2 timelines'
  holds "$out" '0 events not yet'
  verify_after "UPDATE events SET payload = replace(payload, 'one', 'won') WHERE seq = 3" 1
  starts "$out" $'box, event 3: its payload was changed\n1 finding'
  verify_after "DELETE FROM events WHERE seq = 3 AND $OF_BOX" 1
  starts "$out" $'box, event 3: it is missing\n1 finding'
  verify_after "UPDATE events SET seq = -seq WHERE seq IN (3, 4) AND $OF_BOX;
                UPDATE events SET seq = 7 + seq WHERE seq < 0" 1
  starts "$out" 'box, event 3: its time, kind or digest was changed, or it was moved'
  verify_after "DELETE FROM events WHERE seq > 3 AND $OF_BOX" 1
  starts "$out" 'box, event 4: the timeline ends before it'

  # The daemon's later heads do not cover up the cut, and one kept elsewhere outlasts them all.
  cp "$sound" "$DB"
  in_database "DELETE FROM events WHERE seq > 3 AND $OF_BOX"
  paddock resume box -- sh -c 'echo a; echo b >&2'
  kill_daemon -TERM
  verify_finds rewritten
  verify_finds_nothing other
  rm "$PADDOCK_HOME/audit-heads.jsonl"
  verify_finds_nothing
  verify_finds rewritten box --head "$head" --key "$key"
  verify_finds rewritten --database "$DB" --head "$head"
  verify_finds_nothing --database "$sound" --head "$head" --key "$key"
  sed '1s/"seq":/&1/' "$head" >"$SCRATCH/forged"
  verify_finds bad_signature --database "$sound" --head "$SCRATCH/forged"

  exits 125 paddock audit verify --head /dev/null
  holds "$err" 'holds no head'
  exits 125 paddock audit verify --key "$head"
  holds "$err" 'not a public key'
  exits 125 paddock audit verify --database "$head"
  holds "$err" 'not a database'
  exits 125 paddock audit verify nobody
  holds "$err" 'no sandbox is called'
}

Audit.RetentionAndRemovalLeaveTheChainVerifiable() {
  # Backwards, a name is in the output alone.
  for name in forgotten removed old; do
    paddock run -n "$name" -- sh -c "echo $name | rev"
  done
  paddock audit head >"$SCRATCH/head"

  exits 0 grep -la nettogrof "$DB"*
  paddock forget forgotten
  finds_none grep -la nettogrof "$DB"*
  exits 0 grep -la devomer "$DB"*
  paddock rm removed
  finds_none grep -la devomer "$DB"*
  matches "$(paddock log forgotten)" 'output +dropped=true'
  matches "$(paddock log forgotten)" 'jail.started +dropped=true'

  configure_audit 'keep = "1h"'
  diff <(echo dlo) <(said old stdout)
  configure_audit 'keep = "1ms"'
  gets_logged old audit.expired
  kept=$(paddock log --json old | query '{r["kind"] for r in rows if not r.get("dropped")}')
  same "$kept" "{'audit.expired'}"
  starts "$(paddock audit verify --head "$SCRATCH/head")" 'intact: 3 timelines,'
}

# The first pause falls within a character.
print_with_two_pauses() {
  seq 20000
  printf '\303'
  await_file go
  printf '\251\033\n'
  seq 20000
  touch went
  await_file end
  echo last >&2
}

has_said_the_first_part() { said box stdout | grep -x 20000 >/dev/null; }

Audit.OutputIsRecordedOnceAcrossARestart() {
  # The two streams are recorded as one if they lead to one file.
  paddock run -d -n box -- bash -c "$(script_of print_with_two_pauses await_file)" >/dev/null
  paddock exec box -- echo beside
  eventually has_said_the_first_part
  kill_daemon
  touch go
  paddock ls
  eventually test -e went
  kill_daemon
  touch end
  eventually has_state box stopped

  diff <(printf '%s\n' {1..20000} 'é\x1b' {1..20000}) <(said box stdout)
  diff <(echo last) <(said box stderr)
  diff <(echo beside) <(said box stdout 2)
  same "$(paddock log --json box | query 'rows[-1]["kind"]')" jail.ended
  paddock audit verify
}

Audit.OutputIsBounded() {
  paddock ls
  configure_audit 'max_output = "40KiB"'
  same "$(paddock run -n box -- sh -c 'yes | head -c 30000000' | wc -c)" 30000000
  same "$(said box stdout | wc -c)" 40960
  paddock log --json box >~/events
  same "$(query '[r["bytes"] for r in rows if r["kind"] == "output.omitted"]' <~/events)" \
    '[29959040]'
  paddock resume box -- echo anew
  diff <(echo anew) <(said box stdout | tail -1)

  configure_audit 'max_output = 0'
  same "$(paddock run -n quiet -- echo hush)" hush
  never_logged quiet ' output'

  cat >d.toml <<'END'
[audit]
max_output = 5
file = "x"
END
  exits 1 paddock check d.toml
  holds "$err" 'needs a unit' 'absolute path'
}

# A tunnel and an inspected request in each round.
fetch_in_three_rounds() {
  for round in 1 2 3; do
    await_file "go$round"
    for host in allowed other; do
      if curl -sfk -o /dev/null "https://$host.example/hello"; then
        echo through
      else
        echo refused
      fi
    done >outcomes
    mv outcomes "done$round"
  done
  sleep 200
}

outcomes_of_round() {
  touch "go$1"
  eventually test -e "done$1"
  xargs <"done$1"
}

Audit.WhatCannotBeRecordedIsRefused() {
  arrange start_upstream
  echo 'network.allow = ["allowed.example", "GET other.example/hello"]' >~/p.toml
  paddock run -d -n box -p ~/p.toml -- bash -c "$(script_of fetch_in_three_rounds await_file)"
  same "$(outcomes_of_round 1)" 'through through'
  exits 0 paddock exec box -- touch ran1
  same "$(upstream_saw 'len(rows)')" 2
  holds "$(paddock log box)" net.tunnel net.request

  in_database "CREATE TRIGGER broken BEFORE INSERT ON events
               BEGIN SELECT raise(ABORT, 'disk I/O error'); END"
  same "$(outcomes_of_round 2)" 'refused refused'
  exits 125 paddock exec box -- touch ran2
  same "$(upstream_saw 'len(rows)')" 2

  in_database 'DROP TRIGGER broken'
  same "$(outcomes_of_round 3)" 'through through'
  exits 0 paddock exec box -- touch ran3
  same "$(upstream_saw 'len(rows)')" 4
  same "$(echo ran*)" 'ran1 ran3'
  paddock audit verify
}
