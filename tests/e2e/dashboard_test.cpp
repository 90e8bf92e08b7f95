#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Dashboard : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    start_upstream();
    ok(R"sh(cat > ~/p.toml <<'END'
extends = ["claude"]
network.allow = ["allowed.example"]
network.ask = ["POST allowed.example/**"]
tools = [{name = "Bash", match = 'git\s+push', action = "ask"}]
END
      cat > say <<'END'
curl -sS -o /dev/null https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" \
  -d "{\"model\":\"claude-sonnet-4-5\",\"max_tokens\":99,\"tools\":[{\"name\":\"Bash\"}],
       \"messages\":[{\"role\":\"user\",\"content\":\"$1\"}]}"
END
      paddock ui --listen 8400 > ~/link 2>/dev/null & eventually test -s ~/link)sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(export ANTHROPIC_API_KEY=$KEY; token=$(cut -d= -f2 ~/link)
      browse() { OPENSSL_CONF=/dev/null $TOOLS/bin/node $SOURCE/tests/e2e/dashboard.mjs $1 $(cat ~/link); }
      status() { curl -s -o /dev/null -w '%{http_code} ' "http://127.0.0.1:8400$1" "${@:2}"; }
      signed() { status "$@" -H "Authorization: Bearer $token"; }
      )sh" + script);
  }
};

TEST_F(Dashboard, ChromiumLogsInApprovesAndShowsHostileTextAsText) {
  run(R"sh(cat > agent <<'END'
text='<img src=x onerror=alert(1)><script>alert(2)</script>'
printf '%s \342\200\256\n' "$text" | tee body; sh say "$(cat body)"; curl -s https://other.example/
curl -sS https://allowed.example/pay --data-binary @body > paid; sleep 200
END
    paddock run -d -n box -p ~/p.toml -- sh agent; browse work
    grep hello paid; paddock exec box -- curl -sS https://other.example/ | grep hello)sh");
}

TEST_F(Dashboard, ChecksTheTokenTheHostAndTheOrigin) {
  EXPECT_EQ(run(R"sh(paddock run -d -n box -- sleep 200 >/dev/null
    signed /v1/sandboxes; status /v1/sandboxes; status /v1/sandboxes -H 'Authorization: Bearer x'
    signed /v1/sandboxes -H 'Host: rebound.example:8400'; status / -H 'Host: rebound.example:8400'
    own='Origin: http://127.0.0.1:8400'
    signed /v1/sandboxes/box/freeze -d '' -H 'Origin: http://127.0.0.1:3000'
    signed /v1/sandboxes/box/freeze -d ''; signed /v1/sandboxes/box/exec -d '{}' -H "$own"
    signed /v1/sandboxes/box/stop -d '' -H "$own")sh"),
            "200 401 401 403 403 403 403 404 204 ");
  EXPECT_THAT(ok("curl -sI http://127.0.0.1:8400/"),
              HasSubstr("default-src 'none'; script-src 'self';"));
}

TEST_F(Dashboard, RefusesAJailEvenWithTheToken) {
  EXPECT_EQ(run(R"sh(paddock run -d -n box -p ~/p.toml --forward 8400 -- sleep 200 >/dev/null
    paddock exec box -- curl -s -o /dev/null https://allowed.example/ -d x &
    waits() { paddock approvals --json | grep .; }; id=$(eventually waits | query "rows[0]['id']")
    call=(-d '{}' -H 'Origin: http://127.0.0.1:8400' -H "Authorization: Bearer $token")
    paddock exec box -- curl -s -o /dev/null -w '%{http_code} ' "${call[@]}" \
      http://127.0.0.1:8400/v1/approvals/$id/approve
    status /v1/approvals/$id/approve "${call[@]}"; wait $!)sh"),
            "403 200 ");
}

TEST_F(Dashboard, LeavesLoopbackOnlyWithTls) {
  EXPECT_THAT(sh("paddock ui --listen 11.22.33.1:8401").err, HasSubstr("needs --certificate"));
  ok(R"sh(paddock ui --listen 11.22.33.1:8401 --host api.example --certificate $SSL_CERT_FILE \
      --key $SCRATCH/key.pem > ~/other 2>/dev/null &
    eventually test -s ~/other
    curl -sSf --resolve api.example:8401:11.22.33.1 https://api.example:8401/ | grep Paddock)sh");
}

TEST_F(Dashboard, SamplesResourcesAndSumsSpending) {
  run(R"sh(paddock run -d -n box -p ~/p.toml -- sh -c 'sh say hello; exec sleep 200'
    holds() { [[ $(api /v1/sandboxes/box/$1 | query "$2") == True ]]; }
    eventually holds resources "any(s['memory_bytes'] > 0 and s['processes'] == 1 for s in rows[0]['samples'])"
    holds spending "[s['tokens'] for s in rows[0]['steps']] == [$(paddock budget --json box | query "rows[0]['tokens']")]")sh");
}

// For docs/dashboard.png; that page says how to run it.
using Picture = Dashboard;
TEST_F(Picture, OfTheDashboard) {
  run(R"sh(cat > agent <<'END'
for i in 1 2 3 4 5 6 7; do
  sh say "Step $i: fix the rounding in the cart, and keep the tests green."
  python3 -c "x = bytearray($i * 9000000); sum(range($i * 9000000))"; sleep 2.5
done
echo '42 tests passed'; sleep 1; curl -s -o /dev/null https://other.example/
sh say 'RUN: git push origin fix-rounding'
END
    paddock run -q -n docs -- true; paddock run -d -n triage -- sleep 200
    paddock run -d -n shop -p ~/p.toml -- sh agent
    eventually logged shop approval.requested; browse picture)sh");
  arrange("cp $HOME/project/*.png " + world().build);
}

}  // namespace
}  // namespace paddock::e2e
