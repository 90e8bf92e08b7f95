#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

// These need root, so they are only listed for it.
class Team : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    arrange("source $SOURCE/tests/e2e/team/host.sh; start_world; install_team");
  }

  // Whatever it does, Slack's limits are kept.
  static std::string run(const std::string& script) {
    return ok(
        "source $SOURCE/tests/e2e/team/host.sh; cd $SCRATCH; trap 'cat log >&2; slack state >&2' "
        "EXIT\n" +
        script + "\nslack_has \"rows[0]['breaches'] == []\"");
  }
};

TEST_F(Team, SlacksOwnClientsWorkWithTheStandIn) {
  ok("NODE_PATH=$AGENTS NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE node "
     "$SOURCE/tests/e2e/team/official_clients.js");
}

TEST_F(Team, OpenCodeAnswersRemembersAfterARestartAndWaitsForAButton) {
  EXPECT_EQ(
      run(R"sh(start_team; thread=$(say '<@U0BOT> the word is quince'); eventually are_done 1; is_posted 'Heard: the word is quince'
    kill_team; start_team; say 'which word?' thread_ts=$thread >/dev/null; eventually are_done 2
    messages "(m['text'].count('quince'), m['thread_ts'] == '$thread')" "'which word' in m['text']"
    echo '{"invoice": "in7", "cents": 500}' | base64 -w0 > args
    say "RUN: echo $(cat args) | base64 -d | curl -s -d@- paddock.internal/services/billing/refund\"" thread_ts=$thread >/dev/null
    eventually has_buttons; press U0STAFF approve; eventually is_posted 'Only the people'; wc -l < calls
    press U0APPROVER approve; eventually are_done 3; eventually is_posted 'granted by slack:U0APPROVER'; is_posted 'POST /v1/invoices/in7/refunds'
    calls "(r['key'] == '$KEY', r['body'])"; is_posted 'bash {'
    upstream_saw "*sorted({t for r in rows for t in r.get('tools', []) if 'services' in t})"
    grep -rlaF -e $KEY -e xoxb-made -e xapp-made state || true; team ls --json | wc -l)sh"),
      "(1, True)\n0\n(True, '{\"cents\":500}')\nservices_billing_refund services_crm_getCustomer "
      "services_crm_searchCustomers services_crm_updateCustomer\n1\n");
}

TEST_F(Team, ASignedWebhooksRunCanSearchButNotDelete) {
  EXPECT_EQ(run(R"sh(at=paddock.internal/services/crm
    echo '{"q": "acme"}' > etc/skills/triage/q; echo '{"id": "7"}' > etc/skills/triage/id; in=/run/paddock/skills/triage
    sed -i "s#^prompt = \"Triage.*#prompt = 'RUN: curl -s -d@$in/q $at/searchCustomers; curl -s -d@$in/id $at/deleteCustomer\"'#" $CONFIG
    start_team; body='{"action": "opened", "profile": "support", "issue": "$(touch pwned)"}'
    github "$body" issues wrong; github "$body" push; github "${body/opened/closed}"; github "$body"; github "$body"
    eventually is_posted 'denies it'; is_posted 'GET /api/customers?q=acme'; calls "r['method']"
    no_sandbox() { [ -z "$(team ls --json)" ]; }; eventually no_sandbox; messages 1 | wc -l
    upstream_saw "any('touch pwned' in r['body'] for r in rows)")sh"),
            "401\n200\n200\n202\n200\nGET\n1\nTrue\n");
}

TEST_F(Team, OnlyListedPeopleAreAnsweredEachUnderTheirOwnProfile) {
  EXPECT_EQ(
      run(R"sh(use_a_shell; start_team; task='<@U0BOT> echo $(ls /run/paddock/skills) $(cat note); echo kept > note'
    { say "$task" channel=C0OTHER; say "$task" user=U0GUEST team=T0OTHER; say "$task" bot_id=B0BOT; say 'echo no mention'
      say 'echo no thread' thread_ts=1.2; } >/dev/null
    thread=$(say "$task"); eventually are_done 1; say "$task" ts=$thread >/dev/null
    say "$task" thread_ts=$thread user=U0ANYONE >/dev/null; eventually are_done 2
    messages "m['text']"; team ls --json | wc -l)sh"),
      "_Done_\nREADME.md refunds triage\n_Done_\nREADME.md triage kept\n1\n");
}

TEST_F(Team, AMessageInterruptsARunAndARestartDoesNot) {
  EXPECT_EQ(
      run(R"sh(use_a_shell; start_team; thread=$(say '<@U0BOT> echo first; sleep 200'); eventually is_posted first
    say 'grep -c sleep.200 ~/task; until [ -e go ]; do sleep 0.1; done; echo after' thread_ts=$thread >/dev/null
    counted() { messages "m['text']" | grep -qx 2; }; eventually counted; sleep 0.5
    kill_team; start_team; team exec slack-C0SUPPORT-$thread -- touch go || [ $? = 137 ]; eventually are_done 1; messages "m['text']")sh"),
      "Interrupted by a newer message.\nfirst\n_Done_\n2\nafter\n");
}

TEST_F(Team, TheAgentsTextIsOnlyTextAndKeepsToTheLimits) {
  EXPECT_EQ(run(R"sh(use_a_shell; start_team; slack limit >/dev/null
    for how in false true; do n=$(slack state | query "rows[0]['sockets']"); slack disconnect "{\"abruptly\": $how}" >/dev/null
      eventually slack_has "rows[0]['sockets'] > $n"; done
    say "<@U0BOT> echo '&lt;!channel&gt; @here &lt;@U0STAFF&gt; {\"blocks\": []}'; seq -s ' é&amp;' 900" >/dev/null; eventually are_done 1
    messages "(m['parse'], m['unfurl_links'], m['blocks'], '<' in m['text'], '@here' in m['text'])" | uniq -c | xargs -0
    messages "m['text']" | tr -d '\n' | grep -o ' é&amp;[0-9]*' | wc -l; slack state | query "rows[0]['limited']")sh"),
            "      4 ('none', False, [], False, False)\n\n899\n1\n");
}

TEST_F(Team, APostThatIsSlowToArriveHoldsUpTheNext) {
  run(R"sh(use_a_shell; start_team; slack delay >/dev/null
    for word in one two; do say "<@U0BOT> echo $word" >/dev/null; done; eventually are_done 2; are_paced)sh");
}

TEST_F(Team, PostsKeepTheirPaceAcrossARestart) {
  run(R"sh(use_a_shell; start_team; say '<@U0BOT> echo one' >/dev/null; eventually are_done 1
    kill_team; start_team; say '<@U0BOT> echo two' >/dev/null; eventually are_done 2; are_paced)sh");
}

TEST_F(Team, TheEventsApiTakesOnlySignedRequests) {
  EXPECT_EQ(
      run(R"sh(use_a_shell; sed -i 's/^app_token.*/signing_secret = "systemd:slack-signing"/' $CONFIG; start_team
    url=http://127.0.0.1:8080/slack/events; body='{"type": "url_verification", "challenge": "c"}'
    verify() { curl -s $url -d "$body" -H "X-Slack-Request-Timestamp: $1" \
      -H "X-Slack-Signature: v0=$(printf %s "v0:$1:$body" | openssl dgst -sha256 -hmac $2 -r | cut -c-64)" | cut -c-17; }
    verify $EPOCHSECONDS made-up-signing; verify $EPOCHSECONDS wrong; verify $((EPOCHSECONDS - 400)) made-up-signing
    say '<@U0BOT> curl -s paddock.internal/services/billing/refund -d "{\"invoice\": \"a\", \"cents\": 1}"' url=$url >/dev/null
    eventually has_buttons; press U0APPROVER deny $url; eventually are_done 1; is_posted '"reason":"'; wc -l < calls)sh"),
      "{\"challenge\":\"c\"}\n{\"error\":\"the sig\n{\"error\":\"the sig\n0\n");
}

TEST_F(Team, WebhooksAreQueuedUnderACapAndSurviveACrash) {
  EXPECT_EQ(
      run(R"sh(use_a_shell; sed -i 's/^max_running = 2/&\nmax_queued = 3/' $CONFIG; cat >> $CONFIG <<'END'
[webhooks.plain]
signature = "hmac"
secret = "systemd:github-webhook"
profile = "readonly"
prompt = "until [ -e go ]; do sleep 0.1; done; cat ~/payload"
url = "https://results.corp.example/done"
url_secret = "systemd:standard"
END
    start_team; for body in 1 '$(id)' 3 4; do hook plain "$body" -H "X-Signature: $(mac "$body")"; done | xargs
    running() { team ls --json | query "*(r['name'] for r in rows if r['state'] == 'running')"; }
    are_running() { [ $(running | wc -w) = $1 ]; }; eventually are_running 2; sleep 1; are_running 2
    touch down; kill_team; start_team
    release() { for name in $(running); do team exec $name -- touch go 2>/dev/null || true; done; [ $(calls "r['body']" | sort -u | wc -l) = 3 ]; }
    eventually release; kill_team; rm down; : > calls; start_team
    no_sandbox() { [ -z "$(team ls --json)" ]; }; eventually no_sandbox
    calls "(r['signed'], json.loads(r['body'])['output'].strip())" | sort)sh"),
      "202 202 202 503\n(True, '$(id)')\n(True, '1')\n(True, '3')\n");
}

TEST_F(Team, AWebhookThatCannotStartYetIsNotLost) {
  EXPECT_EQ(
      run(R"sh(use_a_shell; sed -i 's/^approves.*/max_sandboxes = 1/; s/^prompt = "Triage.*/prompt = "cat ~\/payload"/' $CONFIG; start_team
    mkdir empty; (cd empty; team run -n mine -p readonly -- true); github 'payload=%7B%22action%22:+%22opened%22%7D'
    eventually grep -q max_sandboxes log; team rm mine; eventually is_posted '{"action": "opened"}')sh"),
      "202\n");
}

TEST_F(Team, AStandardWebhookAScheduleAndATrial) {
  EXPECT_EQ(run(R"sh(use_a_shell; cat >> $CONFIG <<'END'
[webhooks.standard]
signature = "standard"
secret = "systemd:standard"
profile = "readonly"
prompt = "cat ~/payload; [ $(wc -c < ~/payload) -gt 5 ]"
channel = "C0GENERAL"
[schedules.often]
every = "1h"
profile = "readonly"
prompt = "echo on time"
channel = "C0GENERAL"
END
    start_team; signed() { NODE_PATH=$AGENTS node -p "new (require('standardwebhooks').Webhook)('$WHSEC').sign('$1', new Date($2 * 1000), 'the body\n')"; }
    send() { hook standard "${3:-the body}" -H "webhook-id: $1" -H "webhook-timestamp: $2" -H "webhook-signature: v1,old $(signed $1 $2)"; }
    now=$EPOCHSECONDS; { send a $now; send a $now; send b $((now - 400)); send b $now other; } | xargs
    eventually is_posted 'the body'; eventually is_posted 'on time'
    team trigger test standard etc/issue.json | cmp - etc/issue.json; echo x > short; code_of team trigger test standard short
    code_of team trigger test none; messages "m['text']" "'often' not in m['text']")sh"),
            "202 200 401 401\n1\n125\n*standard*\n\nthe body\n");
}

}  // namespace
}  // namespace paddock::e2e
