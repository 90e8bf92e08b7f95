# shellcheck shell=bash
# What saves typing: personal defaults, flags for variables and paths, and a NAME that is left out.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/say.sh
source "$SOURCE/tests/e2e/say.sh"

write_defaults() {
  mkdir -p "$1/paddock"
  cat >"$1/paddock/profile.toml"
}

Everyday.PersonalDefaultsApplyBeneathTheProjectAndTheFlags() {
  printf '[env]\nA = "mine"\nB = "mine"\nC = "mine"\n' | write_defaults ~/.config
  echo 'env.B = "project"' >paddock.toml
  paddock trust
  same "$(jailed -e C=flag -- 'echo $A $B $C')" 'mine project flag'

  echo 'env.A = "elsewhere"' | write_defaults ~/xdg
  same "$(XDG_CONFIG_HOME=~/xdg jailed 'echo $A')" elsewhere
  # The agent could have written this one.
  echo 'env.A = "planted"' | write_defaults .config
  same "$(XDG_CONFIG_HOME=$PWD/.config jailed 'echo $A')" mine

  echo 'alow = 1' | write_defaults ~/.config
  exits 125 paddock run -- true
  holds "$err" '/.config/paddock/profile.toml:1: '
}

Everyday.VariablesArePassedAndSecretsAreNot() {
  same "$(LEVEL='a "b" é' jailed -e LEVEL -e 'PAIR=x=y,z' -e EMPTY= -- 'echo "$LEVEL|$PAIR|${EMPTY-unset}"')" \
    'a "b" é|x=y,z|'
  exits 125 paddock run -e MISSING -- true
  holds "$err" MISSING 'not set'
  exits 125 paddock run -e 'A B=1' -- true
  holds "$err" 'NAME=VALUE'

  password=correct9Horse7Battery
  DB_PASSWORD=$password exits 125 paddock run -e DB_PASSWORD -- true
  holds "$err" 'looks like a secret' secrets.show
  lacks "$err" "$password"
  finds_none search_state "$password"
  echo 'secrets.show = ["DB_PASSWORD"]' >~/p.toml
  same "$(DB_PASSWORD=$password jailed -p ~/p.toml -e DB_PASSWORD -- 'echo $DB_PASSWORD')" "$password"
}

Everyday.AWellKnownKeyInAVariableIsBrokered() {
  arrange start_upstream
  export MY_KEY=$KEY
  exits 0 jailed -e MY_KEY --allow api.anthropic.com -- \
    'echo $MY_KEY; curl -sS -o /dev/null -H "x-api-key: $MY_KEY" https://api.anthropic.com/v1/models'
  starts "$out" sk-ant-
  lacks "$out" "$KEY"
  holds "$(cat "$SCRATCH/requests")" "$KEY"
  finds_none search_state "$KEY"

  exits 125 paddock run -e "OTHER=$KEY" -- true
  holds "$err" 'export it'
  # As people write it for a container.
  ANTHROPIC_API_KEY=$KEY exits 0 jailed -p claude -e ANTHROPIC_API_KEY -- 'echo $ANTHROPIC_API_KEY'
  starts "$out" sk-ant-
  lacks "$out" "$KEY"
}

Everyday.FlagsAddPathsToReadAndWrite() {
  mkdir ~/docs ~/'out put'
  echo read >~/docs/file
  fails jailed 'cat ~/docs/file'
  exits 0 jailed --read ../docs --write ~/'out put' -- 'cat ~/docs/file >~/"out put"/copy'
  same "$(cat ~/'out put'/copy)" read
  fails jailed --read ~/docs -- 'touch ~/docs/new'
  absent ~/docs/new

  exits 125 paddock run --read ~/dcos -- true
  holds "$err" --read dcos
  ln -s ~/docs link
  exits 125 paddock run --read link -- true
  holds "$err" 'a link that the agent can change'
}

Everyday.SeesShowsAJailWithoutStartingOne() {
  mkdir ~/docs
  echo "TOKEN=$KEY" >.env
  ANTHROPIC_API_KEY=$KEY exits 0 paddock sees --read ~/docs --allow a.example -p claude -- touch ran
  matches "$out" "write +$PWD +the project"
  matches "$out" "read +$HOME/docs +files.read"
  matches "$out" "masked +$PWD/.env"
  matches "$out" 'allow a.example +--allow'
  matches "$out" 'api.anthropic.com[^ ]* +preset claude'
  matches "$out" '.env:TOKEN +goes to api.anthropic.com'
  holds "$out" /usr ANTHROPIC_API_KEY=sk-ant-
  lacks "$out$err" "$KEY"
  absent ran
  same "$(paddock ls --json)" ''

  # Every mount of a real jail is in it.
  told=$(paddock sees --json | query '"\n".join(f["path"] for f in rows[0]["files"])' | sort -u)
  mounted=$(jailed 'cut -d " " -f 5 /proc/self/mountinfo' | grep -v '^/\(proc/.*\)\?$' | sort -u)
  holds "$mounted" "$PWD/.env"
  same "$(comm -13 <(echo "$told") <(echo "$mounted"))" ''
}

Everyday.ANameThatIsLeftOutIsThisFoldersLatest() {
  exits 125 paddock diff
  holds "$err" 'no sandbox has run in this folder'
  paddock run -n first -- true
  paddock run -n second -- sh -c 'mkdir sub; echo a >a; echo b >sub/b'
  paddock run -n elsewhere --project "$(mktemp -d ~/other.XXXX)" -- true

  same "$(paddock diff --json | query '*(r["path"] for r in rows)')" 'a sub/b'
  same "$(paddock diff --json a | query '*(r["path"] for r in rows)')" a
  same "$(cd sub && paddock log | head -n 1 | grep -o 'name=[a-z]*')" name=second
  exits 125 paddock diff secnod
  holds "$err" 'no sandbox is called "secnod"'
  exits 125 paddock undo ''
  present a

  paddock allow a.example
  was_logged second a.example
  paddock allow first b.example
  was_logged first b.example
  # A forgotten rule must not become a host for another sandbox.
  exits 125 paddock allow first
  holds "$err" 'RULE is required'
  exits 125 paddock allow first a.example b.example

  paddock export ~/second.paddock
  present ~/second.paddock
  paddock undo
  absent a
  paddock fork third
  was_logged second 'to=third'

  exits 125 paddock rm
  exits 125 paddock forget
  same "$(paddock ls --json | wc -l)" 4
}

Everyday.CommandsForARunningJailPreferOne() {
  paddock run -d -n server -- sleep 600
  paddock run -n later -- true
  same "$(paddock exec -- printenv PADDOCK_SANDBOX)" server
  paddock publish 18080:3000
  was_logged server port.published
  paddock stop -f
  in_state server stopped
}

Everyday.TheListHasPromptsAndLeavesOutRunsThatDidNothing() {
  arrange start_upstream
  write_say
  paddock run -p claude -- bash say 'mend the\nroof \u001b[2J'
  paddock run -- touch made
  fails paddock run -- curl -sf https://unlisted.example
  paddock run -n named -- true
  paddock run -- echo nothing

  exits 0 paddock ls
  holds "$out" 'mend the roof' 'touch made' curl named
  lacks "$out" 'echo nothing' $'\e'
  holds "$err" '1 unnamed run that did nothing'
  holds "$(paddock ls -a)" 'echo nothing'
  same "$(paddock ls --json | query '*(r["trivial"] for r in rows)')" 'False False False False True'
}

Everyday.HelpHasGroupsExamplesAndPresets() {
  exits 0 paddock --help
  holds "$out" $'\nRun:\n' 'paddock run -- claude' 'cargo claude codex'
  lacks "$(paddock run --help)" Presets
}
