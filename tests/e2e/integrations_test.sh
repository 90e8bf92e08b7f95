# shellcheck shell=bash
# What a profile can give an agent: a company's services, skills and a browser.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/team/host.sh
source "$SOURCE/tests/e2e/team/host.sh"

set_up_Integrations() {
  arrange start_world
  export CRM_KEY=$KEY
  cp -r "$SOURCE/examples/team-agent" ~/team
  cat >~/team/crm.toml <<'END'
network.private = ["10.9.0.1"]
services.allow = ["crm.*"]
services.ask = ["crm.update*"]
services.deny = ["crm.delete*"]
services.crm = { openapi = "crm.yaml", credential = { from = "env:CRM_KEY" } }
END
  cat >~/team/portal.toml <<END
extends = ["browser"]
network = { private = ["10.9.0.1"], allow = ["portal.corp.example"] }
files.read = ["$AGENTS", "$TOOLS", "$SOURCE/tests/e2e/team"]
env.NODE_PATH = "$AGENTS"
[credentials.portal]
from = "env:CRM_KEY"
hosts = ["portal.corp.example"]
cookie = "session"
inject = true
END
}

in_box() { paddock exec box -- "$@"; }

# crm METHOD ARGUMENTS prints the status, and leaves the body in the file `reply`.
crm() { in_box curl -s -w '%{http_code}' -o reply "paddock.internal/services/crm/$1" -d "$2"; }

Integrations.ArgumentsAreCheckedAndCannotMoveTheRequest() {
  paddock run -d -n box -p ~/team/crm.toml -- sleep 200
  for id in .. a/b '%2e%2e' 'a\\b' 'a?b' '' '..;'; do
    same "$id: $(crm getCustomer "{\"id\": \"$id\"}")" "$id: 400"
  done
  same "$(crm searchCustomers '{}')" 400
  same "$(crm searchCustomers '{"q": "a", "limit": 101}')" 400
  same "$(crm searchCustomers '{"q": "a", "host": "x"}')" 400
  same "$(crm searchCustomers '[')" 400
  same "$(crm updateCustomer '{"id": "1", "body": {"plan": "gold"}}')" 400
  same "$(crm deleteCustomer '{"id": "1"}')" 403
  same "$(crm nothing '{}')" 404

  same "$(crm getCustomer '{"id": "@other.corp.example é"}')" 200
  same "$(crm searchCustomers '{"q": "a&limit=999#\r\nX: y", "limit": 100}')" 200
  lacks "$(cat reply)" "$KEY"
  same_lines "$(calls "' '.join((r['host'], r['url'], r['key']))")" <<END
crm.corp.example /api/customers/%40other.corp.example%20%C3%A9 Bearer $KEY
crm.corp.example /api/customers?q=a%26limit%3D999%23%0D%0AX%3A%20y&limit=100 Bearer $KEY
END
}

Integrations.TheJailCannotUseTheServicesKeyByItself() {
  paddock run -d -n box -p ~/team/crm.toml --allow crm.corp.example -- sleep 200
  same "$(crm getCustomer '{"id": "1"}')" 200
  echoed=$(query "rows[0]['key']" <reply)
  lacks "$(in_box env)" "${echoed#* }"

  in_box curl -s -X DELETE -H "Authorization: $echoed" https://crm.corp.example/api/customers/1
  same_lines "$(calls "(r['method'], '$KEY' in r['key'])")" <<'END'
('GET', True)
('DELETE', False)
END
}

# tags: full
Integrations.TheClientItsTypesAndMcpHaveJustThePermittedMethods() {
  cp "$SOURCE"/tests/e2e/integrations/{use.mts,mcp.js} .
  cat >~/node.toml <<END
files.read = ["$AGENTS"]
env.NODE_PATH = "$AGENTS"
END
  paddock run -d -n box -p ~/team/crm.toml -p ~/node.toml -- sleep 200
  in_box node "$AGENTS/typescript/bin/tsc" --strict --module nodenext --target es2022 use.mts

  in_box node use.mjs >~/said &
  eventually waiting 1
  answer_all approve
  wait $!
  same "$(cat ~/said)" $'found 3\n400'

  in_box node mcp.js >~/said &
  eventually waiting 1
  answer_all deny
  wait $!
  same_lines "$(cat ~/said)" <<'END'
tools 3
crm.getCustomer false
crm.deleteCustomer true
crm.updateCustomer true
END

  same_lines "$(calls "(r['method'], r['body'])")" <<'END'
('GET', '')
('PATCH', '{"plan":"team","note":null}')
('GET', '')
END
}

# is_told_of_triage KEY_VARIABLE COMMAND... runs an agent, and leaves what its model got in $told.
# That has the description of the one skill, but not its text or another skill's description.
is_told_of_triage() {
  : >"$SCRATCH/requests"
  with_key "$1" paddock run --rm -p ~/team/p.toml -p ~/team/crm.toml -- "${@:2}"
  told=$(upstream_saw "*(r['body'] for r in rows)")
  holds "$told" 'a new bug report'
  lacks "$told" 'what is broken' 'money back'
}

# tags: full
Integrations.EachAgentIsToldOfItsSkillsButLoadsNone() {
  needs_conda
  echo 'skills.use = ["skills/triage"]' >~/team/p.toml
  is_told_of_triage ANTHROPIC_API_KEY claude --mcp-config /run/paddock/mcp.json -p hello
  holds "$told" searchCustomers
  is_told_of_triage ANTHROPIC_API_KEY opencode run -m anthropic/claude-sonnet-4-5 hello
  holds "$told" searchCustomers
  is_told_of_triage OPENAI_API_KEY codex exec hello
  is_told_of_triage GEMINI_API_KEY gemini -p hello

  listed=$(jailed -p ~/team/p.toml -- 'curl -s paddock.internal/skills')
  starts "$listed" '{"skills":[{"name":"triage"'
  exits 1 jailed -p ~/team/p.toml -- 'touch ~/.agents/skills/triage/x'
  holds "$err" 'Read-only file system'

  cd ~/team || return
  sed -i /^description/d skills/triage/SKILL.md
  exits 1 paddock check p.toml
  holds "$err" 'needs a description'
}

# gets_the_cookie CURL_OPTION...
gets_the_cookie() {
  : >"$SCRATCH/calls"
  paddock resume box -- curl -s -o /dev/null "$@" https://portal.corp.example/
  calls "'cookie' in r"
}

# tags: full
Integrations.ChromiumIsLoggedInToAnAllowedPageAndRefusedAnother() {
  needs_conda # Playwright wants Node 20
  seen=$(paddock run -n box -p ~/team/portal.toml -- \
    "$TOOLS/bin/node" "$SOURCE/tests/e2e/team/browse.js" https://{portal,other}.corp.example/)
  same "$seen" $'Portal\nrefused\n[]'
  same "$(head -c4 page.png | tail -c3)" PNG
  same "$(calls "r['host']" | sort -u)" portal.corp.example

  same "$(gets_the_cookie -X POST -H 'Sec-Fetch-Site: cross-site')" False
  same "$(gets_the_cookie -H 'Origin: https://other.corp.example')" False
  same "$(gets_the_cookie -H 'Origin: https://portal.corp.example')" True
}

# tool SANDBOX NAME ARGUMENTS prints the result's text, or the beginning of its picture.
tool() {
  local params="{\"name\": \"$2\", \"arguments\": $3}"
  api "/v1/sandboxes/$1/mcp" \
    -d "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\", \"params\": $params}" |
    query "(part := rows[-1]['result']['content'][0]).get('text') or part['data'][:8]"
}

form_is_filled_in() {
  tool box click '{"x": 400, "y": 300, "count": 3}'
  tool box type "{\"text\": \"-a \$b\", \"key\": \"Return\"}"
  sleep 1
  grep -qF '/sent?words=-a+%24b' "$SCRATCH/calls"
}

viewers_greeting() {
  NODE_PATH=$AGENTS node - <<'END'
const WebSocket = require("ws");
new WebSocket("ws://127.0.0.1:6080/websockify").on("message", (message) => {
  console.log(`${message}`);
  process.exit();
});
END
}

# tags: full
Integrations.McpClicksAndTypesOnADisplayThatAPersonCanWatch() {
  paddock run -d -n box -p ~/team/portal.toml --publish 6080 -- paddock-display
  same "$(tool box open_url '{"url": "https://portal.corp.example/"}')" 'done'
  eventually in_box xdotool search --name ^Portal
  eventually form_is_filled_in
  same "$(tool box screenshot '{}')" iVBORw0K

  eventually curl -fs -o /dev/null localhost:6080/vnc.html
  starts "$(viewers_greeting)" RFB

  paddock run -d -n plain -- sleep 200
  same "$(tool plain screenshot '{}')" 'that needs the browser preset'
}
