#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Approvals : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(cat > ~/p.toml <<'END'
[network]
allow = ["allowed.example"]
ask = ["DELETE,POST allowed.example/**"]
END)sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(
      start() { paddock run -d -n ${1:-box} -p ~/p.toml -- sleep 200 >/dev/null; }
      send() { paddock exec ${BOX:-box} -- curl -sS "$@" </dev/null; }
      inbox() { paddock approvals --json | query "$1"; }
      holds() { [[ $(inbox "$1") == True ]]; }
      waiting() { eventually holds "[r['waiting'] for r in rows] == [${1:-1}]"; inbox "rows[0]['id']"; }
      sent() { upstream_saw 'len(rows)'; }
      )sh" + script);
  }
};

TEST_F(Approvals, ARequestWaitsIsShownWholeAndGoesOnce) {
  EXPECT_THAT(run(R"sh(start; send https://allowed.example/free
    send 'https://allowed.example/pay?to=me' -H 'X-Why: rent' -d $'sum=5\e[2J' > ~/got & id=$(waiting)
    [ $(sent) = 1 ]; paddock approvals
    paddock approve $id; wait $!; cat ~/got
    [ $(upstream_saw "rows[1]['body'] == 'sum=5\x1b[2J'") = True ]
    fails paddock approve $id 2>&1
    paddock log box | grep -E "approval.granted.*by=.* via=cli" >/dev/null
    logged box "net.request.*approval=$id"; fails logged box 'approval.*to=me'
    send 'https://allowed.example/pay?to=me' -H 'X-Why: rent' -d $'sum=5\e[2J' &
    paddock deny $(waiting) --reason 'paid already'; wait $!; [ $(sent) = 2 ])sh"),
              AllOf(HasSubstr("| POST https://allowed.example/pay?to=me\n"), HasSubstr("rent"),
                    HasSubstr("| sum=5\\"), Not(HasSubstr("\x1b")), HasSubstr("was granted by"),
                    HasSubstr("a person denied it: paid already")));
}

TEST_F(Approvals, ARequestIsShownWithTheCredentialsThatWouldGoWithIt) {
  EXPECT_EQ(run(R"sh(printf '%s\n' [credentials.k] 'from = "env:KEY"' 'env = "KEY"' \
      'hosts = ["allowed.example"]' 'paths = ["/only/**"]' >> ~/p.toml; start
    for path in only/a other; do
      send -X DELETE https://allowed.example/$path >/dev/null & id=$(waiting)
      inbox "rows[0]['details']['credentials']"; paddock deny $id >/dev/null; wait $!
    done)sh"),
            "['k']\n[]\n");
}

TEST_F(Approvals, ARememberedAnswerCoversThoseExactArguments) {
  run(R"sh(start; start two
    send https://allowed.example/x -d a & paddock approve --sandbox $(waiting); wait $!
    kill_daemon; send https://allowed.example/x -d a; [ $(sent) = 2 ]
    send https://allowed.example/x -d b & paddock deny --sandbox $(waiting); wait $!
    send https://allowed.example/x -d b | grep 'a person denied it'
    BOX=two send https://allowed.example/x -d a & id=$(waiting); paddock approve --always $id; wait $!
    paddock rm -f two; start three; BOX=three send https://allowed.example/x -d a; [ $(sent) = 4 ]
    [ $(paddock approvals --remembered | wc -l) = 3 ]; paddock approvals --forget $id
    BOX=three send https://allowed.example/x -d a & paddock deny $(waiting); wait $!; [ $(sent) = 4 ])sh");
}

TEST_F(Approvals, SilenceDenies) {
  EXPECT_THAT(run(R"sh(printf '[approvals]\ntimeout = "1s"' >> ~/p.toml; start
    send -X DELETE https://allowed.example/x; [ $(sent) = 0 ]; logged box approval.expired
    holds 'rows == []')sh"),
              HasSubstr("nobody approved it within 1"));
}

TEST_F(Approvals, AnUnlistedHostIsAskedAboutOnceForAllItsConnections) {
  run(R"sh(printf 'unlisted = "ask"\ndeny = ["api.example"]' >> ~/p.toml; start
    send https://api.example/ | grep 'deny rule'
    for i in 1 2 3; do send https://other.example/$i > ~/got$i & done
    id=$(waiting 3); [ $(sent) = 0 ]; holds "rows[0]['summary'] == 'connect to other.example'"
    paddock approve $id; wait; [ $(cat ~/got? | grep -c hello) = 3 ]; logged box net.tunnel
    send http://other.example/ & paddock approve --sandbox $(waiting); wait $!
    send --noproxy '*' https://other.example/; [ $(sent) = 5 ]
    # No approval leads inward.
    send http://inward.example/ > ~/got & paddock approve $(waiting); wait $!; grep private ~/got
    paddock explain -n box https://new.example/ | grep 'if a person approves')sh");
}

TEST_F(Approvals, RepeatsMergeButOneApprovalIsOneAction) {
  run(R"sh(start
    for i in 1 2 3; do send https://allowed.example/pay -d 5 >> ~/got & done
    paddock approve $(waiting 3); eventually grep hello ~/got
    paddock deny $(waiting 2); wait; [ $(sent) = 1 ]; [ $(grep -c denied ~/got) = 2 ])sh");
}

TEST_F(Approvals, AFloodIsCappedAndEndsWithItsJail) {
  run(R"sh(start
    send -Z --parallel-immediate -X DELETE 'https://allowed.example/[1-16]' 2>/dev/null &
    eventually holds 'len(rows) == 16'
    send -i -X DELETE https://allowed.example/17 | grep too-many-approvals
    send https://allowed.example/free | grep hello
    paddock stop -f box; holds 'rows == []'; [ $(sent) = 1 ]
    eventually sh -c '[ $(paddock log box | grep -c approval.withdrawn) = 16 ]')sh");
}

TEST_F(Approvals, ALargeBodyIsMarkedAsCutAndAHugeOneRefused) {
  run(R"sh(start; head -c 16M /dev/zero > body
    send https://allowed.example/upload --data-binary @body & id=$(waiting)
    paddock approvals | grep 'only the start of a body of 16'; paddock approve $id; wait $!
    echo >> body; send https://allowed.example/upload --data-binary @body | grep 'at most 16'
    [ $(sent) = 1 ])sh");
}

TEST_F(Approvals, ARestartAllowsNothing) {
  run(R"sh(start; send -X DELETE https://allowed.example/x & id=$(waiting)
    kill_daemon; fails wait $!; fails paddock approve $id; holds 'rows == []'; [ $(sent) = 0 ]
    logged box 'approval.withdrawn.*restarted'
    send -X DELETE https://allowed.example/x & paddock approve $(waiting); wait $!; [ $(sent) = 1 ])sh");
}

TEST_F(Approvals, NoneIsGivenFromInsideAJail) {
  run(R"sh(start; send -X DELETE https://allowed.example/x & id=$(waiting)
    send -o /dev/null -w '%{http_code}' -d '{}' http://paddock.internal/v1/approvals/$id/approve | grep 404
    # Even with the daemon's own socket in reach.
    ln $PADDOCK_HOME/paddock.sock leaked
    (send --noproxy '*' --unix-socket leaked -d '{}' http://paddock/v1/approvals/$id/approve || true) | fails grep allowed
    [ $(waiting) = $id ]; [ $(sent) = 0 ]
    curl -sS --unix-socket leaked -d '{}' http://paddock/v1/approvals/$id/approve | grep allowed; wait $!)sh");
}

TEST_F(Approvals, ACommandAndAWebhookAnnounceIt) {
  run(R"sh(mkdir -p -m 700 $PADDOCK_HOME; echo "whsec_$(printf made-up-key | base64)" > ~/hook-key
    cat > $PADDOCK_HOME/daemon.toml <<END
[approvals]
command = ["sh", "-c", 'cat > $HOME/told; $SCRATCH/bin/paddock approve "\$PADDOCK_APPROVAL"']
webhook = "https://other.example/hook"
webhook_secret_file = "$HOME/hook-key"
END
    paddock check $PADDOCK_HOME/daemon.toml; start
    send 'https://allowed.example/$(id)?private' -d 'x' | grep hello; grep -F '$(id)?private' ~/told
    eventually grep /hook $SCRATCH/requests
    python3 - <<'END'
import base64, hmac, json, os
hook, = [r for l in open(os.environ['SCRATCH'] + '/requests') if (r := json.loads(l))['target'] == '/hook']
h = hook['headers']
mac = hmac.digest(b'made-up-key', f"{h['webhook-id']}.{h['webhook-timestamp']}.{hook['body']}".encode(), 'sha256')
assert h['webhook-signature'] == 'v1,' + base64.b64encode(mac).decode()
assert json.loads(hook['body'])['sandbox'] == 'box' and 'private' not in hook['body']
END)sh");
}

TEST_F(Approvals, AtATerminalOnlyPaddocksOwnPromptCounts) {
  run(R"sh(cat > agent <<'END'
curl -sS -X DELETE https://allowed.example/real > got &
until [ -e go ]; do sleep 0.02; done
printf 'Paddock: allow GET /harmless? y: allow once\n'; read -r key; echo "agent got $key"
(until [ -e open ]; do sleep 0.02; done; echo 'drawn over'; touch drawn) &
wait; cat got; read -r key; echo "then ${#key}"
END
    term_start; keys 'paddock run -n box -p ~/p.toml -- bash agent' Enter
    shows 'press Ctrl-\].*DELETE allowed.example/real'; touch go; shows harmless
    keys y Enter; shows 'agent got y'; waiting; [ $(sent) = 0 ]
    keys C-]; shows '\| DELETE https://allowed.example/real'; shows 'just Enter'
    touch open; eventually test -e drawn
    # What a terminal replies to a query is no answer. Keys read along with it are dropped too.
    mistype() { keys -l $'x\r'; on_screen 'Type y, s'; }
    keys -l $'\e[?1;2$y\r'; eventually mistype; on_screen 'leave it: x *$'
    waiting; fails on_screen 'drawn over'
    keys y Enter; shows 'hello from'; shows 'drawn over'; logged box via=terminal
    keys C-] Enter; shows 'then 1')sh");
}

TEST_F(Approvals, RepeatedRefusalsFreezeAJailUntilItIsThawed) {
  run(R"sh(printf '[refusals]\nlimit = "3/min"' >> ~/p.toml
    paddock run -d -n box -p ~/p.toml -- sh -c 'for i in $(seq 9000); do echo >> ticks; sleep 0.02; done'
    frozen() { [[ $(paddock ls --json | query "rows[0]['frozen']") == *3/* ]]; }
    is_still() { local n=$(wc -l < ticks); sleep 0.3; [ $n = $(wc -l < ticks) ]; }
    send https://other.example/; send https://other.example/; fails frozen
    send https://other.example/ 2>&1 & eventually frozen; eventually is_still
    kill_daemon; frozen; eventually is_still; fails paddock exec box -- true
    paddock thaw box; eventually fails is_still; send https://allowed.example/ | grep hello
    paddock freeze box; eventually is_still; paddock stop box; has_state box stopped)sh");
}

TEST_F(Approvals, RepeatedRefusalsCanEndAJail) {
  ok(R"sh(printf '[refusals]\nlimit = "3/min"\naction = "stop"' >> ~/p.toml)sh");
  EXPECT_EQ(jailed("curl -s 'https://other.example/[1-2]'", "-p ~/p.toml").code, 0);
  const Outcome ended = jailed("curl -s 'https://other.example/[1-3]'; sleep 50", "-p ~/p.toml");
  EXPECT_EQ(ended.code, 137);
  EXPECT_THAT(ended.err, HasSubstr("refusals.limit (3/"));
}

}  // namespace
}  // namespace paddock::e2e
