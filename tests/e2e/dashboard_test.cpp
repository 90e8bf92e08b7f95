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
    ok(R"sh(cp $SOURCE/tests/e2e/dashboard/agent.py .; cat > ~/p.toml <<'END'
llm.hosts = ["allowed.example"]
network.allow = ["allowed.example"]
network.ask = ["POST api.example/pay"]
[[tools]]
name = "Bash"
match = "push"
action = "ask"
END)sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(
      start() { paddock run -d -n ${1:-box} -p ~/p.toml -- sleep 280 >/dev/null; }
      serve() {
        paddock ui --no-open "$@" > ~/link 2>/dev/null & ui=$!
        eventually grep -q token= ~/link
        link=$(cat ~/link); site=${link%/#*}; auth="Authorization: Bearer ${link#*=}"
      }
      status() { curl -s --path-as-is -o /dev/null -w '%{http_code} ' "$site$1" "${@:2}"; }
      browse() { OPENSSL_CONF=/dev/null $TOOLS/bin/node $SOURCE/tests/e2e/dashboard/browser.mjs $1 "$link"; }
      )sh" + script);
  }
};

TEST_F(Dashboard, ChromiumLogsInAndAnswersLiveRequests) {
  run(R"sh(start; serve; browse approve
    logged box 'approval.granted.*via=dashboard'; logged box approval.forgotten)sh");
  EXPECT_EQ(ok(R"sh(upstream_saw "*(r['body'][:4] for r in rows)")sh"), "<img thir\n");
}

TEST_F(Dashboard, TheTimelineShowsHostileTextAsTextAndAllowsAHost) {
  run("start; serve; browse timeline; has_state box stopped");
}

TEST_F(Dashboard, TheTimelineShowsWhatChangedInTheFiles) {
  run(R"sh(paddock run -n box -- sh -c 'echo "<img src=x onerror=alert(1)><script>alert(2)</script>" > .envrc'
    serve; browse changes)sh");
}

TEST_F(Dashboard, ALongTimelineComesAPageAtATime) {
  run(R"sh(start; paddock stop box; kill_daemon -TERM
    python3 - $PADDOCK_HOME/*.db <<'END'
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as db:
    db.executemany("""INSERT INTO events (sandbox, seq, time, kind, payload, digest, chain)
        SELECT id, ?, 0, 'future.kind', ?, x'00', x'00' FROM sandboxes""",
        ((n, '{"n":%d}' % n if n < 100999 else None) for n in range(1000, 101000)))
END
    serve; browse long)sh");
}

TEST_F(Dashboard, ChecksTokenHostOriginAndRoute) {
  EXPECT_EQ(run(R"sh(start; serve --host desk.example; own="Origin: $site"; box=/v1/sandboxes/box
    status /v1/sandboxes -H "$auth"; status /v1/sandboxes; status /v1/sandboxes -H "${auth}0"; echo
    status / -H 'Host: desk.example'; status / -H 'Host: other.example'; echo
    for origin in "$own" Origin: 'Origin: null' 'Origin: http://127.0.0.1:1'; do
      status $box/thaw -X POST -H "$auth" -H "$origin"
    done; echo
    for path in $box/exec $box/start $box/thaw/../exec $box%2Fexec/thaw /v1/sandboxes; do
      status $path -H "$auth" -H "$own" -d '{"command": ["true"]}'
    done
    kill $ui; wait $ui)sh"),
            "200 401 401 \n200 403 \n204 403 403 403 \n404 404 404 404 404 ");
  EXPECT_THAT(run("rm ~/link; serve; curl -sI $site/ -X GET"),
              AllOf(HasSubstr("default-src 'none'"), HasSubstr("frame-ancestors 'none'"),
                    HasSubstr("require-trusted-types-for"), HasSubstr("nosniff"),
                    HasSubstr("no-referrer"), Not(HasSubstr("unsafe"))));
}

TEST_F(Dashboard, AJailWithTheTokenIsRefusedThroughAForwardedPort) {
  EXPECT_EQ(run(R"sh(serve --listen 8400
    paddock run -d -n box --forward 8400 -- sleep 100 >/dev/null
    status /v1/approvals -H "$auth"
    paddock exec box -- curl -s -o /dev/null -w '%{http_code}' $site/v1/approvals -H "$auth")sh"),
            "200 403");
}

TEST_F(Dashboard, OffLoopbackItNeedsTls) {
  EXPECT_THAT(
      run(R"sh(fails paddock ui --listen 11.22.33.1:8400 2>&1; fails paddock ui --listen x 2>&1
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=own.example \
      -keyout ~/key -out ~/certificate 2>/dev/null
    serve --listen 11.22.33.1:8400 --host own.example --certificate ~/certificate --key ~/key
    echo $site; status /v1/status -H "$auth" --cacert ~/certificate)sh"),
      AllOf(HasSubstr("needs --certificate and --key"), HasSubstr("--listen takes a port"),
            HasSubstr("https://own.example:8400\n200")));
}

// For docs/dashboard.png; that page says how to run it.
using Picture = Dashboard;
TEST_F(Picture, OfTheDashboard) {
  run("git add .; start docs-site; paddock stop docs-site; start migrate; start checkout; serve; "
      "browse pictures");
  arrange("cp $SCRATCH/*.png '" + world().build + "'");
}

}  // namespace
}  // namespace paddock::e2e
