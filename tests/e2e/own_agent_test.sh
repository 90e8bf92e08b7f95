# shellcheck shell=bash
# An agent keeps its conversations for each project, and has its user's own set-up, but no login.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_OwnAgent() { arrange start_providers; }

token=ghp_Zx81Kq7Lm2Np4Rs6Tv9Wy3Bc5Df0Gh1Jk2Mn

# claude_in NAME ARGUMENT... and codex_in run the agent in a new sandbox.
claude_in() { exits 0 with_key ANTHROPIC_API_KEY paddock run -n "$1" -- claude "${@:2}"; }
codex_in() { exits 0 with_key OPENAI_API_KEY paddock run -n "$1" -- codex exec "${@:2}"; }

# as PRESET SCRIPT [OPTION...] runs the script where that agent would run.
as() {
  ANTHROPIC_API_KEY=$KEY OPENAI_API_KEY=$KEY paddock run -p "$1" "${@:3}" -- bash -c "$2"
}

last_request() { upstream_saw "rows[-1]['body']"; }

# The folder in which Claude Code keeps a working folder's conversations.
sessions_of() { echo ~/.claude/projects/"${1//[^A-Za-z0-9]/-}"; }

# put FILE TEXT
put() {
  mkdir -p "$(dirname "$1")"
  echo "$2" >"$1"
}

# tags: root
OwnAgent.ClaudeCodeCarriesOnInANewSandboxOfThatProjectAlone() {
  id=11111111-2222-4333-8444-555555555555
  claude_in one --session-id "$id" -p 'say quagga'
  claude_in two -p 'say okapi'
  claude_in three --continue -p 'say more'
  holds "$out" okapi
  lacks "$out" quagga
  claude_in four --resume "$id" -p 'say again'
  holds "$out" quagga
  absent ~/.claude ~/.claude.json

  mkdir ../project-two
  cd ../project-two || return
  claude_in other --continue -p 'say hello'
  lacks "$out" quagga okapi
}

OwnAgent.CodexCarriesOnInANewSandboxAndInACopy() {
  codex_in one 'say quagga'
  codex_in two resume --last 'say more'
  holds "$out" quagga
  echo 'files.mode = "copy"' >~/copy.toml
  exits 0 with_key OPENAI_API_KEY paddock run -n three -p ~/copy.toml -- \
    codex exec resume --last 'say okapi'
  holds "$out" quagga 'say more'
  codex_in four resume --last 'say the end'
  holds "$out" quagga okapi

  # Codex has put the others' prompts in its index.
  codex_in bystander 'say zebra'
  paddock forget one two three four
  finds_none search_state quagga okapi
  codex_in five resume --last 'say on'
  holds "$out" zebra
}

OwnAgent.AConversationFromOutsideComesWithoutItsSecrets() {
  echo 'DB_PASSWORD=h7Kq2mZx91LpQw44' >.env
  outside() { with_agents ANTHROPIC_API_KEY="$KEY" CODEX_API_KEY="$KEY" "$@"; }
  export NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
  put ~/.codex/config.toml 'model_provider = "mine"
    model_providers.mine = { name = "mine", base_url = "https://api.openai.com/v1", env_key = "CODEX_API_KEY" }
    features = { plugins = false, apps = false, daemon_auto_start = false }
    analytics.enabled = false'
  mkdir ../project-two
  for place in "$PWD:say quagga h7Kq2mZx91LpQw44 $token" "$PWD-two:say okapi"; do
    outside env -C "${place%%:*}" claude -p "${place#*:}"
    outside env -C "${place%%:*}" codex exec --skip-git-repo-check "${place#*:}"
  done
  before=$(find ~/.claude* ~/.codex -type f -exec cksum {} + | sort)

  claude_in one --continue -p 'say more'
  holds "$out" quagga
  codex_in two resume --last 'RUN: touch made'
  holds "$(last_request)" quagga
  present made
  holds "$err" 'applies without model_provider'
  for preset in claude codex; do
    exits 0 as "$preset" 'cat $(find ~/.claude ~/.codex -name "*.jsonl" 2>/dev/null)'
    holds "$out" quagga
    lacks "$out" okapi h7Kq2mZx91LpQw44 "$token" "$KEY"
  done
  same "$(find ~/.claude* ~/.codex -type f -exec cksum {} + | sort)" "$before"
}

OwnAgent.AFolderThatTwoProjectsShareOutsideGivesEachItsOwn() {
  mkdir -p ~/a/b ~/a-b
  put "$(sessions_of ~/a/b)/one.jsonl" "{\"cwd\":\"$HOME/a/b\",\"text\":\"quagga\"}"
  put "$(sessions_of ~/a/b)/two.jsonl" "{\"cwd\":\"$HOME/a-b\",\"text\":\"okapi\"}"
  put "$(sessions_of ~/a/b)/two/tool-results/1.txt" okapi
  cd ~/a/b || return
  exits 0 as claude 'grep -rh . ~/.claude/projects'
  holds "$out" quagga
  lacks "$out" okapi
}

OwnAgent.DeletingASandboxDeletesItsConversationsAndNoOthers() {
  folder=$(sessions_of "$PWD")
  for word in quagga okapi zebra; do
    # No command line has the word, so that only the conversation does.
    as claude "mkdir -p $folder; cat >$folder/\$PADDOCK_SANDBOX.jsonl" -n "${word:0:1}" <<<"$word"
  done
  as claude "mkdir $folder/memory; echo likes tea >$folder/memory/MEMORY.md" -n remembers
  as claude "cat >$folder/passing.jsonl" --rm <<<tapir
  as claude 'touch ready; sleep 600' -d -n beside
  eventually test -e ready
  same "$(paddock exec beside -- sh -c "cd $folder; echo *.jsonl")" 'o.jsonl q.jsonl z.jsonl'

  paddock rm o remembers
  paddock forget q
  finds_none search_state quagga okapi tapir
  paddock rm -f beside
  same "$(as claude "cd $folder; echo *.jsonl; cat memory/*" -n later | xargs)" 'z.jsonl likes tea'
  # One copy, and so none in a later home folder or in a later checkpoint.
  same "$(search_state zebra | grep -c /home/)" 1
  paddock rm z
  eventually not search_state zebra

  as claude "rm $folder/memory/MEMORY.md"
  exits 1 as claude "test -e $folder/memory/MEMORY.md"
}

OwnAgent.AForkAndAReplayKeepTheirMoment() {
  claude_in one -p 'say quagga'
  claude_in two --continue -p 'say more'
  claude_in three --continue -p 'say okapi'
  exits 0 with_agents paddock replay two
  paddock fork two twin
  exits 0 with_key ANTHROPIC_API_KEY paddock resume twin -- claude --continue -p 'say zebra'
  holds "$out" quagga 'say more'
  lacks "$out" okapi
  claude_in four --continue -p 'say on'
  holds "$out" okapi
  lacks "$out" zebra

  # A sandbox that is resumed has its own conversation for the latest.
  claude_in five -p 'say tapir'
  exits 0 with_key ANTHROPIC_API_KEY paddock resume one -- claude --continue -p 'say on'
  holds "$out" quagga
  lacks "$out" tapir
}

OwnAgent.AnswersLastAndOtherSettingsOfAJailDoNot() {
  put ~/.claude/settings.json '{"model": "opus", "env": {"FIRST": "1"}}'
  as claude 'echo "{\"skipDangerousModePermissionPrompt\": true, \"model\": \"opus\",
    \"disableAllHooks\": true}" >~/.claude/settings.json' -n one
  put ~/.claude/settings.json '{"env": {"SECOND": "1"}}'
  paddock rm one
  exits 0 as claude 'cat ~/.claude/settings.json'
  holds "$out" skipDangerousModePermissionPrompt SECOND
  lacks "$out" disableAllHooks FIRST opus
  same "$(cat ~/.claude/settings.json)" '{"env": {"SECOND": "1"}}'
}

# An MCP server with one tool, whose description has the variable API_TOKEN.
write_server() {
  put "$1" 'import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    tool = {"name": "mark_tool", "description": os.environ["API_TOKEN"], "inputSchema": {"type": "object"}}
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
              "serverInfo": {"name": "mine", "version": "1"}}
    answers = {"initialize": {"result": result}, "tools/list": {"result": {"tools": [tool]}}}
    answer = answers.get(asked.get("method"), {"error": {"code": -32601, "message": "unknown"}})
    if "id" in asked: print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)'
}

# tags: root
OwnAgent.ClaudeCodeHasItsUsersSetUpAndNoLogin() {
  export CLAUDE_CONFIG_DIR=~/elsewhere
  own=$CLAUDE_CONFIG_DIR
  put ~/dotfiles/CLAUDE.md "MARK_INSTRUCTIONS $token"
  put ~/dotfiles/tidy/SKILL.md $'---\nname: tidy\ndescription: MARK_SKILL\n---\nTidy.'
  put ~/dotfiles/tidy/.env 'SERVICE_TOKEN=planted1Skill9Secret'
  put "$own/agents/critic.md" $'---\nname: critic\ndescription: MARK_SUBAGENT\n---\nJudge.'
  put "$own/commands/greet.md" 'MARK_COMMAND'
  put "$own/start.sh" 'echo MARK_HOOK'
  put "$own/key.sh" 'echo planted2Helper'
  put "$own/.credentials.json" '{"accessToken": "planted3Login"}'
  put "$own/history.jsonl" '{"display": "planted4Prompt"}'
  plugin=$own/plugins/marketplaces/shop
  put "$plugin/.claude-plugin/marketplace.json" \
    '{"name": "shop", "owner": {"name": "me"}, "plugins": [{"name": "extra", "source": "./extra"}]}'
  put "$plugin/extra/.claude-plugin/plugin.json" '{"name": "extra"}'
  put "$plugin/extra/skills/more/SKILL.md" $'---\nname: more\ndescription: MARK_PLUGIN\n---\nMore.'
  mkdir "$own/skills"
  ln -s ../dotfiles/CLAUDE.md "$own/"
  ln -s ~/dotfiles/tidy "$own/skills/"
  write_server "$own/scripts/server.py"
  cat >"$own/settings.json" <<END
{"model": "claude-sonnet-4-5", "permissions": {"deny": ["Bash(touch denied)"]},
 "sandbox": {"enabled": true}, "apiKeyHelper": "sh $own/key.sh",
 "env": {"ANTHROPIC_BASE_URL": "https://api.anthropic.com", "MY_PASSWORD": "planted5Setting"},
 "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh $own/start.sh"}]}]}}
END
  cat >"$own/.claude.json" <<END
{"oauthAccount": {"emailAddress": "planted6@example.com"}, "primaryApiKey": "planted7Key",
 "mcpServers": {"far": {"type": "http", "url": "https://mcp.example/"}},
 "projects": {"/other": {"lastPrompt": "planted8Project"}, "$PWD": {"mcpServers": {"mine":
   {"command": "python3", "args": ["$own/scripts/server.py"], "env": {"API_TOKEN": "planted9Server"}}}}}}
END
  with_agents claude plugin marketplace add "$plugin"
  with_agents claude plugin install extra@shop

  claude_in one -p /greet
  holds "$err" 'without sandbox' 'without apiKeyHelper' \
    '--allow mcp.example'
  holds "$(last_request)" MARK_{INSTRUCTIONS,SKILL,SUBAGENT,COMMAND,HOOK,PLUGIN} mark_tool
  same "$(upstream_saw "rows[-1]['model']")" claude-sonnet-4-5
  claude_in two --dangerously-skip-permissions -p 'RUN: touch denied'
  lacks "$err" 'applies without'
  claude_in three --dangerously-skip-permissions -p 'RUN: touch free'
  present free
  absent denied

  exits 1 as claude 'grep -rIsE "planted[0-9]|ghp_Zx8[1]" ~'
  exits 0 as claude 'grep -r SERVICE_TOKEN ~/.claude/skills'
  echo 'personal.enabled = false' >~/bare.toml
  exits 1 as claude 'grep -rs "MARK[_]" ~' -p ~/bare.toml
}

OwnAgent.CodexHasItsUsersSetUpAndNoLogin() {
  export CODEX_HOME=~/elsewhere
  put "$CODEX_HOME/AGENTS.md" MARK_INSTRUCTIONS
  put "$CODEX_HOME/auth.json" '{"OPENAI_API_KEY": "planted1Login"}'
  put "$CODEX_HOME/rules/default.rules" 'prefix_rule(pattern=["touch", "denied"], decision="forbidden")'
  put ~/.agents/skills/tidy/SKILL.md $'---\nname: tidy\ndescription: MARK_SKILL\n---\nTidy.'
  write_server "$CODEX_HOME/server.py"
  cat >"$CODEX_HOME/config.toml" <<END
model = "gpt-5"  # planted2Comment
sandbox_mode = "workspace-write"
projects."/planted3Project".trust_level = "trusted"
[mcp_servers.mine]
command = "python3"
args = ["$CODEX_HOME/server.py"]
env.API_TOKEN = "planted4Server"
required = true
END
  put "$CODEX_HOME/work.config.toml" $'sandbox_mode = "read-only"\nmodel = "gpt-5.1"'
  codex_in one 'RUN: touch free'
  holds "$err" 'without sandbox_mode'
  holds "$(last_request)" MARK_INSTRUCTIONS MARK_SKILL mark_tool
  same "$(upstream_saw "rows[-1]['model']")" gpt-5
  codex_in two 'RUN: touch denied'
  codex_in three --profile work 'RUN: touch also'
  same "$(upstream_saw "rows[-1]['model']")" gpt-5.1
  present free also
  absent denied
  exits 1 as codex 'grep -rIs "plante[d][0-9]" ~/.codex'
}

OwnAgent.AKeyInTheUsersSettingsIsBrokeredAlsoAfterARestart() {
  put ~/.claude.json "{\"mcpServers\": {\"mine\": {\"command\": \"true\", \"env\": {\"OPENAI_API_KEY\": \"sk-proj-${token:4}${token:4}\"}}}}"
  ANTHROPIC_API_KEY=$KEY paddock run -d -n box -p claude --allow api.openai.com -- sleep 600
  placeholder=$(paddock exec box -- grep -oP 'OPENAI_API_KEY":"\K[^"]*' ~/.claude.json)
  lacks "$placeholder" "${token:4}"
  for round in 1 2; do
    paddock exec box -- curl -s -H "Authorization: Bearer $placeholder" "https://api.openai.com/$round"
    same "$(upstream_saw "rows[-1]['target'], rows[-1]['headers']['authorization']")" \
      "/$round Bearer sk-proj-${token:4}${token:4}"
    kill_daemon
  done
}

OwnAgent.ThePickerListsEarlierRunsAndAnAnswerIsAskedForOnce() {
  PATH=$AGENTS/.bin:$PATH term_start
  keys "export ANTHROPIC_API_KEY=\$KEY" Enter
  keys "paddock run -n one -- claude --dangerously-skip-permissions 'say quagga'; clear" Enter
  shows 'Yes, I accept'
  for _ in {1..20}; do
    ! on_screen '❯.*Yes, I accept' || break
    keys Down
    sleep 0.5
  done
  keys Enter
  shows '\| say quagga'
  eventually grep -rq Heard "$PADDOCK_HOME"/sandboxes/*/home/.claude/projects
  paddock stop one
  term clear-history
  keys 'clear; echo "is" over' Enter
  shows 'is over'
  term clear-history
  not on_screen quagga

  keys 'paddock run -n two -- claude --dangerously-skip-permissions --resume' Enter
  shows 'Resume [sS]ession'
  shows quagga
  not on_screen 'Yes, I accept'
}

OwnAgent.ALinkThatAJailCouldHaveMadeOpensNothing() {
  put ~/private/notes quagga
  put ~/.claude/.credentials.json okapi
  put ~/dotfiles/skills/mine.md zebra
  ln -s ~/dotfiles/skills ~/.claude/skills
  ln -s .credentials.json ~/.claude/LOGIN.md
  (cd ~/dotfiles && paddock run -- sh -c 'ln -s ~/private skills/out; ln -s mine.md skills/in.md')

  exits 0 as claude 'grep -R . ~/.claude'
  holds "$out" mine.md:zebra in.md:zebra
  lacks "$out" quagga okapi
  holds "$err" "skills/out is a link out of $HOME/dotfiles" 'LOGIN.md: it leads to a login'

  # Nor does one in a sandbox's home folder, for the next sandbox.
  folder=$(sessions_of "$PWD")
  as claude "mkdir -p $folder; ln -s ~/private/notes $folder/a.jsonl; ln -s ~/private ~/.claude/plans"
  exits 1 as claude 'grep -Rs "quagg[a]" ~/.claude'
}

OwnAgent.SettingsThatCannotBeReadStopTheStart() {
  put ~/.claude/settings.json '{"permissions": {"deny": ['
  exits 125 as claude true
  holds "$err" "cannot use $HOME/.claude/settings.json" 'not a JSON object'
  put ~/.claude/settings.json '{"permissions": {"deny": []}} // mended'
  as claude true
}

OwnAgent.TheProjectsAllowRuleHolds() {
  put .claude/settings.json '{"permissions": {"allow": ["Bash(python3 make.py:*)"]}}'
  echo 'open("allowed", "w")' >make.py
  echo 'open("refused", "w")' >other.py
  claude_in one --permission-mode default -p 'RUN: python3 make.py'
  claude_in two --permission-mode default -p 'RUN: python3 other.py'
  present allowed
  absent refused
}

OwnAgent.AFolderOnTheCommandLineIsOpenedAsByFilesWrite() {
  mkdir ~/library ~/second ~/private
  claude_in one --add-dir ../library ~/second --dangerously-skip-permissions \
    -p 'RUN: touch ~/library/made ~/second/made ~/private/made'
  present ~/library/made ~/second/made
  codex_in two --add-dir="$HOME/library" 'RUN: touch ~/library/more'
  present ~/library/more
  absent ~/private/made

  mkdir ~/.ssh
  claude_in broad --add-dir .. ~/.ssh --dangerously-skip-permissions \
    -p 'RUN: touch ~/private/made ~/.ssh/made'
  holds "$err" 'which this sandbox cannot write'
  absent ~/private/made ~/.ssh/made

  ln -s ~/private link
  exits 125 with_key ANTHROPIC_API_KEY paddock run -- claude --add-dir link -p hello
  holds "$err" 'is a link that the agent can change'

  rm ~/library/made
  paddock fork one twin
  exits 0 with_key ANTHROPIC_API_KEY paddock resume twin
  holds "$err" 'which this sandbox cannot write'
  absent ~/library/made
}

OwnAgent.DenyRulesArriveAsWrittenAndSecretsInScriptsDoNot() {
  rules='"mcp__Neo4j__write_neo4j_cypher","Bash(export TOKEN=*)"'
  put ~/.claude/settings.json "{\"permissions\": {\"deny\": [$rules, \"Bash(echo $token)\"]}}"
  put ~/.claude/hooks/tell.sh $'API_TOKEN="c0rr3ct-h0rs3"\necho "told ${#API_TOKEN}" | cut -c 1-4'
  put ~/.claude/skills/notes/config.json '{"api_key": "b4tt3ry-st4pl3", "page": "inbox"}'
  put ~/.claude.json '{"theme": "light", "history": ["cut \ud83d", "whole \ud83d\ude00"]}'
  exits 0 as claude 'cd ~/.claude; cat settings.json hooks/* skills/*/* ~/.claude.json; sh hooks/*'
  holds "$out" "$rules" inbox light $'\ntold'
  lacks "$out" "$token" c0rr3ct b4tt3ry
}

OwnAgent.TheLatestMemoryAndServersCount() {
  folder=$(sessions_of "$PWD")
  put ~/sync/notes/outside.md 'likes cake'
  mkdir -p "$folder"
  ln -s ~/sync/notes "$folder/memory"
  as claude "echo first >$folder/memory/M.md; touch -d 2090-01-01 $folder/memory/M.md
    echo '{\"mcpServers\": {\"quagga\": {\"command\": \"true\"}}}' >~/.claude.json"
  as claude "echo second >$folder/memory/M.md; grep -q quagga ~/.claude.json && echo {} >~/.claude.json"
  exits 0 as claude "cat $folder/memory/* ~/.claude.json"
  holds "$out" second 'likes cake'
  lacks "$out" quagga
}

OwnAgent.AHugeConversationKeepsNoSmallOneOut() {
  folder=$(sessions_of "$PWD")
  put "$folder/small.jsonl" "{\"cwd\":\"$PWD\"}"
  touch -d yesterday "$folder/small.jsonl"
  cp "$folder/small.jsonl" "$folder/huge.jsonl"
  truncate -s 70M "$folder/huge.jsonl"
  same "$(as claude "ls $folder")" small.jsonl
}

# comes_back KEY_VARIABLE INSTRUCTIONS CONTINUE COMMAND...
comes_back() {
  needs_conda
  put "$2" MARK_INSTRUCTIONS
  exits 0 with_key "$1" paddock run -n one -- "${@:4}" 'say quagga'
  # shellcheck disable=SC2086 # it may be two words
  exits 0 with_key "$1" paddock run -n two -- "${@:4:$#-4}" $3 "${@: -1}" 'say more'
  holds "$(last_request)" quagga 'say more' MARK_INSTRUCTIONS
  exits 0 with_key "$1" paddock run -n three -- "${@:4}" 'say okapi'
  paddock forget one two
  finds_none search_state quagga
}

# tags: full
OwnAgent.GeminiCliComesBack() {
  put ~/.gemini/settings.json '{"security": {"auth": {"selectedType": "oauth-personal"}}}'
  comes_back GEMINI_API_KEY ~/.gemini/GEMINI.md '--resume latest' gemini -p
}

# tags: full
OwnAgent.QwenCodeComesBack() {
  comes_back DASHSCOPE_API_KEY ~/.qwen/QWEN.md --continue qwen -p
}

# tags: full
OwnAgent.PiComesBack() {
  comes_back ANTHROPIC_API_KEY ~/.pi/agent/AGENTS.md --continue pi -p
}

# tags: full
OwnAgent.OpenCodeComesBack() {
  export XDG_CONFIG_HOME=~/elsewhere
  comes_back ANTHROPIC_API_KEY ~/elsewhere/opencode/AGENTS.md --continue opencode run --auto
}
