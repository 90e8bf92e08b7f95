# shellcheck shell=bash
# Other tests take it from search_state that a text is stored nowhere.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# A text that compresses, so that its bytes are not stored as they are.
planted() { echo "planted-$1-$1-$1-$1-$1-$1-$1-$1"; }

send_with_system_prompt() {
  curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
    -d '{"model":"m","system":"'"$(seq -s ' ' 900) $(cat)"'","messages":[{"role":"user","content":"hi"}]}'
}

send_in_box() { paddock exec box -- bash -c "$(script_of send_with_system_prompt)"; }

StateSearch.FindsWhatIsPlantedInEachKindOfPlace() {
  arrange start_upstream
  export ANTHROPIC_API_KEY=$KEY
  planted file >notes
  paddock run -d -n box -p claude -- sleep 200
  finds_none search_state "$(planted nowhere)"

  holds "$(search_state "$(planted file)")" /objects.db:objects

  planted alone | send_in_box
  planted twin | send_in_box
  compare "$(in_database 'SELECT count(*) FROM blobs WHERE base IS NOT NULL')" -gt 0
  for word in alone twin; do
    finds_none grep -rlaF "$(planted $word)" "$PADDOCK_HOME"
    same "$(search_state "$(planted $word)")" "$PADDOCK_HOME/paddock.db:blobs"
  done

  paddock exec box -- true "$(planted event)"
  holds "$(search_state "$(planted event)")"$'\n' $'/paddock.db-wal\n' /paddock.db:events

  planted home | paddock exec box -- sh -c 'cat >~/planted'
  holds "$(search_state "$(planted nowhere)" "$(planted home)")" /home/planted
}

StateSearch.DoesNotTakeWhatItCannotReadForAbsence() {
  paddock run -n box -- true
  finds_none search_state "$(planted nowhere)"
  sqlite3 "$PADDOCK_HOME/other.db" "CREATE TABLE objects (data); INSERT INTO objects VALUES (x'28b52ffd00')"
  exits 2 search_state "$(planted nowhere)"
}
