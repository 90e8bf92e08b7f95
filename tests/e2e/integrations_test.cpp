#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Integrations : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange("source $SOURCE/tests/e2e/team/host.sh; start_world");
    ok(R"sh(cp -r $SOURCE/examples/team-agent ~/team; cat > ~/team/crm.toml <<END
network.private = ["10.9.0.1"]
services.allow = ["crm.*"]
services.ask = ["crm.update*"]
services.deny = ["crm.delete*"]
services.crm = { openapi = "crm.yaml", credential = { from = "env:CRM_KEY" } }
END
      cat > ~/team/portal.toml <<END
extends = ["browser"]
network = { private = ["10.9.0.1"], allow = ["portal.corp.example"] }
credentials.portal = { from = "env:CRM_KEY", hosts = ["portal.corp.example"], cookie = "session", inject = true }
files.read = ["$AGENTS", "$SOURCE/tests/e2e/team"]
env.NODE_PATH = "$AGENTS"
END)sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(source $SOURCE/tests/e2e/team/host.sh; export CRM_KEY=$KEY; exec </dev/null
      crm() { paddock exec box -- curl -s -w ' %{http_code}\n' -o reply paddock.internal/services/crm/$1 -d "$2"; }
      )sh" + script);
  }
};

TEST_F(Integrations, ArgumentsAreCheckedAndCannotMoveTheRequest) {
  EXPECT_EQ(run(R"sh(paddock run -d -n box -p ~/team/crm.toml -- sleep 200 >/dev/null
    { for id in .. a/b '%2e%2e' 'a\\b' 'a?b' '' '..;'; do crm getCustomer "{\"id\": \"$id\"}"; done
      crm searchCustomers '{}'; crm searchCustomers '{"q": "a", "limit": 101}'; crm searchCustomers '{"q": "a", "host": "x"}'
      crm searchCustomers '['; crm updateCustomer '{"id": "1", "body": {"plan": "gold"}}'; } | uniq -c | xargs
    crm deleteCustomer '{"id": "1"}'; crm nothing '{}'; crm getCustomer '{"id": "@other.corp.example é"}'
    crm searchCustomers '{"q": "a&limit=999#\r\nX: y", "limit": 100}'; grep -c $KEY reply || true
    calls "(r['host'], r['url'], r['key'] == 'Bearer $KEY')")sh"),
            "12 400\n 403\n 404\n 200\n 200\n0\n"
            "('crm.corp.example', '/api/customers/%40other.corp.example%20%C3%A9', True)\n"
            "('crm.corp.example', '/api/customers?q=a%26limit%3D999%23%0D%0AX%3A%20y&limit=100', "
            "True)\n");
}

TEST_F(Integrations, TheJailCannotUseTheServicesKeyByItself) {
  EXPECT_EQ(
      run(R"sh(paddock run -d -n box -p ~/team/crm.toml --allow crm.corp.example -- sleep 200 >/dev/null
    crm getCustomer '{"id": "1"}'; echoed=$(query "rows[0]['key']" < reply); paddock exec box -- env | grep -cF "${echoed#* }" || true
    paddock exec box -- curl -s -o /dev/null -X DELETE -H "Authorization: $echoed" https://crm.corp.example/api/customers/1
    calls "(r['method'], '$KEY' in r['key'])")sh"),
      " 200\n0\n('GET', True)\n('DELETE', False)\n");
}

TEST_F(Integrations, TheClientItsTypesAndMcpHaveJustThePermittedMethods) {
  EXPECT_EQ(run(R"sh(cat > use.mts <<'END'
import { services } from "/run/paddock/services/client.mjs";
console.log(await services.crm.searchCustomers({ q: "a" }).then(() => "found"), Object.keys(services.crm).length);
// @ts-expect-error: it is denied
services.crm.deleteCustomer;
// @ts-expect-error: there is no such plan
await services.crm.updateCustomer({ id: "1", body: { plan: "gold" } }).catch((error) => console.log(error.status));
await services.crm.updateCustomer({ id: "1", body: { plan: "team", note: null } });
END
    cat > mcp.js <<'END'
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
(async () => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL("http://paddock.internal/mcp/services")));
  console.log((await client.listTools()).tools.length);
  for (const name of ["crm.getCustomer", "crm.deleteCustomer", "crm.updateCustomer"])
    console.log((await client.callTool({ name, arguments: { id: "2", ...(name.includes("update") && { body: {} }) } })).isError);
  await client.close();
})();
END
    printf 'files.read = ["%s"]\nenv.NODE_PATH = "%s"' $AGENTS $AGENTS > ~/node.toml
    paddock run -q -p ~/team/crm.toml -p ~/node.toml -- sh -ec 'node $NODE_PATH/typescript/bin/tsc --strict --module nodenext --target es2022 use.mts
      node use.mjs; node mcp.js' & agent=$!
    eventually waiting 1; answer_all approve; eventually eval '[ $(wc -l < $SCRATCH/calls) = 3 ]'; eventually waiting 1; answer_all deny; wait $agent
    calls "(r['method'], r['body'])")sh"),
            "found 3\n400\n3\nfalse\ntrue\ntrue\n('GET', '')\n('PATCH', "
            "'{\"plan\":\"team\",\"note\":null}')\n('GET', '')\n");
}

TEST_F(Integrations, EachAgentIsToldOfItsSkillsButLoadsNone) {
  EXPECT_EQ(run(R"sh(printf 'skills.use = ["skills/triage"]' > ~/team/p.toml
    told() { : > $SCRATCH/requests; with_key $1 paddock run --rm -p ~/team/p.toml -p ~/team/crm.toml -- "${@:2}" >&2
      upstream_saw "*(any(words in r['body'] for r in rows) for words in ('a new bug report', 'money back', 'what is broken', 'searchCustomers'))"; }
    told ANTHROPIC_API_KEY claude --mcp-config /run/paddock/mcp.json -p hello; told OPENAI_API_KEY codex exec hello | cut -d' ' -f-3
    told ANTHROPIC_API_KEY opencode run -m anthropic/claude-sonnet-4-5 hello; told GEMINI_API_KEY gemini -p hello | cut -d' ' -f-3
    paddock run -p ~/team/p.toml -- sh -c 'curl -s paddock.internal/skills; touch ~/.agents/skills/triage/x 2>/dev/null || echo read-only' | cut -c-27)sh"),
            "True False False True\nTrue False False\nTrue False False True\nTrue False False\n"
            "{\"skills\":[{\"name\":\"triage\"\nread-only\n");
  EXPECT_THAT(
      sh("cd ~/team; sed -i /^description/d skills/triage/SKILL.md; paddock check p.toml").err,
      HasSubstr("needs a description"));
}

TEST_F(Integrations, ChromiumIsLoggedInToAnAllowedPageAndRefusedAnother) {
  EXPECT_EQ(
      run(R"sh(paddock run -n box -p ~/team/portal.toml -- node $SOURCE/tests/e2e/team/browse.js https://{portal,other}.corp.example/
    head -c4 page.png | tail -c3; echo; calls "r['host']" | sort -u; : > $SCRATCH/calls
    paddock resume box -- curl -s -o /dev/null -X POST -H 'Sec-Fetch-Site: cross-site' https://portal.corp.example/
    for origin in other portal; do paddock resume box -- curl -s -o /dev/null -H "Origin: https://$origin.corp.example" https://portal.corp.example/; done
    calls "'cookie' in r")sh"),
      "Portal\nrefused\n[]\nPNG\nportal.corp.example\nFalse\nFalse\nTrue\n");
}

TEST_F(Integrations, McpClicksAndTypesOnADisplayThatAPersonCanWatch) {
  EXPECT_EQ(
      run(R"sh(tool() { echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\", \"params\": {\"name\": \"$1\", \"arguments\": $2}}" |
      curl -s -d@- --unix-socket $PADDOCK_HOME/paddock.sock http://x/v1/sandboxes/${3:-box}/mcp |
      query "rows[-1]['result']['content'][0].get('text') or rows[-1]['result']['content'][0]['data'][:8]"; }
    paddock run -d -n box -p ~/team/portal.toml --publish 6080 -- paddock-display >/dev/null
    tool open_url '{"url": "https://portal.corp.example/"}'; eventually paddock exec box -- xdotool search --name ^Portal >/dev/null
    fill_in() { tool click '{"x": 400, "y": 300, "count": 3}' >&2; tool type '{"text": "-a $b", "key": "Return"}' >&2; sleep 1; grep -qF '/sent?words=-a+%24b' $SCRATCH/calls; }
    eventually fill_in; tool screenshot '{}'; eventually curl -fs -o /dev/null localhost:6080/vnc.html
    NODE_PATH=$AGENTS node -e 'new (require("ws"))("ws://127.0.0.1:6080/websockify").on("message", (m) => (console.log(`${m}`.slice(0, 3)), process.exit()))'
    paddock run -d -n plain -- sleep 200 >/dev/null; tool screenshot '{}' plain)sh"),
      "done\niVBORw0K\nRFB\nthat needs the browser preset\n");
}

}  // namespace
}  // namespace paddock::e2e
