# shellcheck shell=bash
# The files that a profile puts into its jail, and what else it can say of an agent.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# Writes ~/service.toml, which permits one method.
declare_a_service() {
  cat >~/service.toml <<'END'
services.allow = ["crm.get"]
services.crm = { url = "https://api.example", methods.get = { request = "GET /a" } }
END
}

# tags: root
GeneratedFiles.AProfileSetsUpAnAgentThatHasNoPreset() {
  mkdir -p ~/skills/triage 'odd "@SIZE@'
  printf -- '---\nname: triage\ndescription: Rates.\n---\n' >~/skills/triage/SKILL.md
  cat >~/mine.toml <<'END'
env.SIZE = "enormous"
skills.use = ["skills/triage"]
agent.skills = ["~/.mine/skills"]
[files.blanks]
SIZE = { value_of = "SIZE", last = 4 }
TONE = { value_of = "TONE", otherwise = "plain" }
FIRST = { name_of = ["TONE", "SIZE", "HOME"] }
[files.generate]
"/etc/mine/config" = { text = '@SIZE@ @TONE@ @FIRST@ @NONE@ a@b "~/x" @FOLDER@', named_by = "MINE" }
"~/.mine/state" = { text = "new", named_by = "MINE_STATE" }
"/run/paddock/bin/mine".text = """#!/bin/sh
cat "$MINE"; echo; cat "$MINE_STATE"; echo; ls ~/.mine/skills/*"""
END
  paddock check ~/mine.toml
  cd odd* || return
  same_lines "$(jailed -p ~/mine.toml -- mine)" <<END
"mous" "plain" "SIZE" @NONE@ a@b "$HOME/x" "$HOME/project/odd \\"@SIZE@"
new
SKILL.md
END
  absent ~/.mine /etc/mine
  exits 1 jailed -p ~/mine.toml -- 'echo >/etc/mine/config'
  holds "$err" 'Read-only file system'
}

GeneratedFiles.SomeTextIsOnlyForServices() {
  declare_a_service
  cat >~/mine.toml <<'END'
approvals.timeout = "1m"
[files.generate]
"/etc/mine/a" = { text = "a", with_services = " @SERVICES_URL@ " }
"/etc/mine/b" = { text = "@SERVICES_TIMEOUT_S@ @SERVICES_TIMEOUT_MS@", when = "services" }
END
  same "$(jailed -p ~/mine.toml -- 'cat /etc/mine/*')" a
  same "$(jailed -p ~/mine.toml -p ~/service.toml -- 'cat /etc/mine/*')" \
    'a "http://paddock.internal/mcp/services" 120 120000'
}

GeneratedFiles.NoneCarriesASecretIntoTheJail() {
  echo "$KEY" >~/key
  cat >~/mine.toml <<'END'
credentials.mine = { from = "file:~/key", env = "MINE", hosts = ["api.example"] }
files.blanks.MINE.value_of = "MINE"
files.generate."/etc/mine".text = "@MINE@"
END
  exits 0 jailed -p ~/mine.toml -- 'grep -c "$MINE" /etc/mine; cat /etc/mine'
  starts "$out" 1
  lacks "$out" "$KEY"

  sed -i "s/\"@MINE@\"/'$KEY'/" ~/mine.toml
  exits 125 jailed -p ~/mine.toml -- true
  holds "$err" '/etc/mine holds the secret of the credential mine'
}

GeneratedFiles.EachNameInEnvSetsItsFileWithOrWithoutAPreset() {
  local -A files=(
    [APT_CONF]=/etc/apt/apt.conf.d/paddock
    [APT_LIST]=/etc/apt/sources.list
    [APT_SOURCES]=/etc/apt/sources.list.d/paddock.sources
    [CLAUDE_SETTINGS]=/etc/claude-code/managed-settings.json
    [CLAUDE_STATE]=~/.claude.json
    [CODEX_CONFIG]=/etc/codex/config.toml
    [GEMINI_POLICY]=~/.gemini/policies/paddock.toml
    [GEMINI_SETTINGS]=~/.gemini/settings.json
    [GITCONFIG]=/etc/gitconfig
    [NPMRC]=/run/paddock/npmrc
    [OPENCODE_MODELS]=~/.local/state/opencode/model.json
    [OPENCODE_NPMRC]=~/.config/opencode/.npmrc
  )
  blanks='@FOLDER@ @OPENAI_BASE_URL@ @CODEX_KEY_NAME@ @ANTHROPIC_KEY_TAIL@'
  filled="\"$PWD\" \"https://api.openai.com/v1\" \"OPENAI_API_KEY\" \"\""
  for name in "${!files[@]}"; do
    printf 'env.PADDOCK_%s = "# %s %s\\n"\n' "$name" "$name" "$blanks" >>~/names.toml
    echo "# $name $filled" >>~/expected
  done

  for presets in '' '-p claude -p codex -p gemini -p opencode -p github'; do
    read -ra options <<<"$presets"
    exits 0 jailed "${options[@]}" -p ~/names.toml -- "tail -qn 1 ${files[*]}"
    same "$out" "$(cat ~/expected)"
  done
  same "$(jailed -p ~/names.toml -- 'compgen -e PADDOCK_')" PADDOCK_SANDBOX
}

GeneratedFiles.AgentsAreToldOfServicesWithoutTheirPresets() {
  declare_a_service
  echo 'env.PADDOCK_CODEX_CONFIG = "a = 1"' >~/codex.toml
  url=http://paddock.internal/mcp/services
  with_services=(jailed -p ~/service.toml -p ~/codex.toml --)
  starts "$("${with_services[@]}" 'cat /etc/claude-code/CLAUDE.md')" '# Services'
  same "$("${with_services[@]}" 'cat /etc/codex/config.toml')" \
    $'a = 1\n[mcp_servers.services]\nurl = "'$url$'"\ntool_timeout_sec = 660'
  same "$("${with_services[@]}" 'tr -d "\n" <$OPENCODE_CONFIG' | query "rows[0]['mcp']['services']")" \
    "{'type': 'remote', 'url': '$url', 'oauth': False, 'timeout': 660000}"

  same "$(jailed -p ~/codex.toml -- 'echo /etc/c[lo][ad]*/* $OPENCODE_CONFIG')" /etc/codex/config.toml
}
