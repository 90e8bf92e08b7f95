# shellcheck shell=bash
# What a released binary stored must open whole. released/life.sh says what is in these files.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/released/kit.sh
source "$SOURCE/tests/e2e/released/kit.sh"

RELEASE=$SOURCE/tests/e2e/released/3566720

set_up_Released() {
  become_zoe
  open_home "$RELEASE/home.tar.gz"
}

# Prints which of the conversations' words were in the provider's last request.
words_sent() {
  upstream_saw "rows[-1]['body']" | grep -owE 'one|two|three|four|five|aside|more' |
    awk '!seen[$0]++' | xargs
}

turns_spent() { paddock budget --json "$1" | query "rows[0]['turns']"; }
is_intact() { starts "$(paddock audit verify "$@")" intact:; }

# Each named conversation of the sandbox "direct" goes on from where it was.
conversations_go_on() {
  declare -A said=([anthropic]='one five' [chat]=two [responses]=three [gemini]=four)
  for dialect in "${!said[@]}"; do
    paddock resume direct -- bash ask "$dialect" more
    same "$(words_sent)" "${said[$dialect]} more"
  done
}

# tags: root
Released.AStateFolderReportsWhatItDidThen() {
  same "$(reports check "$RELEASE/home.txt")" ''
}

Released.ConversationsGoOnWithinTheBudgetThatWasSet() {
  paddock resume direct -- sh -c 'bash ask anthropic more && bash ask gemini more'
  exits 22 paddock resume direct -- bash ask chat more
  was_logged direct 'llm.refused.*budget of 9 turns'

  paddock fork direct again --at 7
  paddock rm direct
  paddock export again - | paddock import - -n direct -p claude -p codex -p gemini
  conversations_go_on
  is_intact --head ~/audit.head --key ~/audit.pub
}

Released.FilesCanBeUndoneAndApplied() {
  paddock undo direct --to 2
  same "$(xargs <log)" 'anthropic:one chat:two'
  paddock undo direct --to start
  same "$(echo * src/*)" 'ask fetch old src work src/main'

  cd ~/other || exit
  paddock apply copy
  same "$(cat new)" new
  # Nobody saw its run end, so its last changes may be the user's.
  exits 1 paddock undo interrupted
  paddock undo interrupted --force
  absent unfinished
}

Released.AForkGoesOnWithWhatItInherited() {
  paddock rm direct
  paddock resume fork -- bash ask anthropic more
  same "$(words_sent)" 'one aside more'
  same "$(turns_spent fork)" 5
  same "$(paddock resume fork -- tail -n 2 /workspace/log | xargs)" 'responses:three forked'
  is_intact
}

Released.ARunCanBeReplayed() {
  exits 0 paddock replay --json direct
  same "$(query "rows[0]['replayed'], rows[0]['divergence']" <<<"$out")" '7 None'

  # The replay that was kept is still one: it has no more replies, and reaches no provider.
  kept=$(paddock ls --json | query "*(r['name'] for r in rows if 'replay' in r['name'])")
  exits 22 paddock resume "$kept" -- bash ask anthropic more
  same "$(upstream_saw 'len(rows)')" 0
}

in_copy() { paddock exec copy -- "$@" </dev/null; }
use_token() { in_copy bash fetch https://api.example/ -H "Authorization: Bearer $1"; }

Released.RulesAnswersAndRevocationsHold() {
  paddock resume -d copy
  # The other host answers 401 to a request without its key, and 404 to one with it.
  same "$(in_copy bash fetch https://allowed.example/)" 401
  same "$(in_copy bash fetch https://other.example/)" 403
  same "$(in_copy bash fetch https://other.example/pay -d 5)" 401

  placeholder=$(in_copy cat ~/placeholder)
  same "$(in_copy printenv TOKEN)" "$placeholder"
  same "$(use_token "$placeholder")" 403
  paddock rotate copy token
  same "$(use_token "$placeholder")" 404
}

Released.ACompanionKeepsItsHomeAndGoesWithItsAgent() {
  paddock resume -d copy
  holds "$(in_copy curl -s -d '{"id":1,"method":"ping"}' paddock.internal/mcp/counter)" '"calls":2'
  exits 125 paddock exec copy.mcp.counter -- true
  paddock rm -f copy
  lacks "$(paddock ls)" copy.mcp
  is_intact
}

Released.PresetsSnapshotsCachesAndTrustStillApply() {
  holds "$(paddock resume claude -- cat /etc/claude-code/managed-settings.json)" WebSearch
  holds "$(paddock resume direct -- cat /etc/codex/config.toml)" 'env_key = "OPENAI_API_KEY"'
  same "$(paddock resume prepared -- cat from-snapshot)" prepared

  cd ~/other || exit
  same "$(paddock run -p ~/prepared.toml -- cat from-snapshot)" prepared
  same "$(paddock run -p ~/copy.toml -- cat ~/.cache/things/one)" cached
  same "$(paddock run -- printenv GREETING)" trusted
}

Released.ForgettingReachesTheCommandLinesThatItKept() {
  matches "$(paddock log forgotten)" 'jail.started +command='
  is_intact
  paddock forget forgotten
  lacks "$(paddock log forgotten)" command=
  is_intact
}

Released.AForgottenSandboxStartsAfresh() {
  paddock resume forgotten -- bash ask anthropic more
  lacks "$(upstream_saw "rows[-1]['body']")" hello
  same "$(paddock history --json forgotten | query "*(r['turn'] for r in rows)")" 2
  same "$(turns_spent forgotten)" 2
  is_intact
}

set_up_ReleasedArchive() { become_zoe; }

ReleasedArchive.ReportsWhatItDidThenAndGoesOn() {
  import_elsewhere "$RELEASE/direct.paddock"
  same "$(reports check "$RELEASE/direct.txt")" ''

  same "$(paddock resume direct -- cat ~/.claude/projects/-workspace/session.jsonl)" session
  same "$(paddock resume direct -- stat -c %a src/main)" 700
  conversations_go_on
  same "$(turns_spent direct)" 11
  is_intact
}
