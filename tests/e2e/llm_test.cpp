#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Llm : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    // ask MODEL STREAM TEXT [CURL OPTIONS]
    ok(R"sh(cat > ask <<'END'
model=$1 stream=$2 text=$3; shift 3
exec curl -sSN -H "x-api-key: $ANTHROPIC_API_KEY" "$@" "https://api.anthropic.com/v1/messages${ROUTE:-}" \
  -d "{\"model\":\"$model\",\"stream\":$stream,\"messages\":[{\"role\":\"user\",\"content\":\"$text\"}]}"
END)sh");
  }

  static void start_box(const std::string& name = "box") {
    ok("ANTHROPIC_API_KEY=$KEY paddock run -d -n " + name + " -p claude -- sleep 200");
  }
  static std::string ask(const std::string& arguments) {
    return sh("paddock exec box -- sh ask " + arguments).out;
  }
  static std::string turns() { return ok("paddock history --json box | wc -l"); }

  const std::string named = " -H 'Paddock-Conversation: c' ";
};

TEST_F(Llm, RealClaudeCodeFinishesAToolCallingTask) {
  const std::string answer = ok(R"sh(
    env -i PATH=$AGENTS/.bin:$PATH HOME=$HOME SSL_CERT_FILE=$SSL_CERT_FILE ANTHROPIC_API_KEY=$KEY \
      paddock run -n box -- claude -p 'RUN: echo "key=$ANTHROPIC_API_KEY" | tee made-by-claude' \
      --dangerously-skip-permissions)sh");
  EXPECT_THAT(answer, HasSubstr("The tool said: key=sk-ant-api03-paddock-placeholder-"));
  EXPECT_THAT(ok("cat made-by-claude"), StartsWith("key=sk-ant-api03-paddock-placeholder-"));
  EXPECT_EQ(
      ok(R"sh(upstream_saw '*{r["headers"]["x-api-key"] for r in rows if "/v1/messages" in r["target"]}')sh"),
      std::string(real_key) + "\n");

  const std::string paddock = "PADDOCK_HOME=~/.local/state/paddock paddock ";
  EXPECT_THAT(
      ok(paddock + "history box"),
      AllOf(HasSubstr("user: RUN: echo"), HasSubstr("tool call Bash: {\"command\":\"echo"),
            HasSubstr("tool result: key="), HasSubstr("assistant: [scripted] The tool said")));
  // The second request resends the first, and only its tool result is new.
  EXPECT_EQ(
      ok(paddock +
         R"sh(history --json box | query 'rows[-1]["parent"] == rows[-2]["turn"], rows[-1]["transcript"][0]["kind"]')sh"),
      "True tool_result\n");
  ok(paddock +
     R"sh(history --request $(upstream_saw 'sum("/v1/messages?" in r["target"] for r in rows)') box |
      cmp - <(upstream_saw '[r for r in rows if "/v1/messages?" in r["target"]][-1]["body"], end=""'))sh");
  ok("fails grep -rlaF $KEY ~/.local/state/paddock; [ ! -e ~/.claude ]; " + paddock +
     "log box > events; fails grep refused events");
}

TEST_F(Llm, TheOfficialSdkSendsOnlyNewMessagesAcrossAKill) {
  ok(R"sh(
    printf '[files]\nread = ["%s"]\n' $AGENTS > ~/sdk.toml; ln -s $AGENTS node_modules
    cat > client.mjs <<'END'
import Anthropic from "@anthropic-ai/sdk";
import { writeFileSync } from "node:fs";
const client = new Anthropic({ defaultHeaders: { "Paddock-Conversation": "main" } });
for (const text of process.argv.slice(2)) {
  const request = { model: "m", max_tokens: 9, messages: [{ role: "user", content: text }] };
  if (text === "wait") {
    writeFileSync("waiting", "");
    await new Promise((resolve) => setTimeout(resolve, 60000));
  }
  const reply = await (text === "two" ? client.messages.stream(request).finalMessage() : client.messages.create(request));
  console.log(reply.content[0].text);
}
END
    export ANTHROPIC_API_KEY=$KEY
    paddock run -d -n box -p claude -p ~/sdk.toml -- node client.mjs one two wait
    eventually test -e waiting
    kill -KILL $(pgrep paddock-init)
    eventually has_state box stopped)sh");
  EXPECT_EQ(ok("ANTHROPIC_API_KEY=$KEY paddock resume box -- node client.mjs three"),
            "[scripted] So far you have said: one | two | three\n");
  EXPECT_EQ(
      ok(R"sh(upstream_saw '*(m["content"] for m in json.loads(rows[-1]["body"])["messages"]), sep="\n"')sh"),
      "one\n[{'type': 'text', 'text': '[scripted] So far you have said: one'}]\n"
      "two\n[{'type': 'text', 'text': '[scripted] So far you have said: one | two'}]\nthree\n");
  // The SDK found the daemon by its DNS, and the provider never saw Paddock's header.
  ok("logged box 'dns.name.*api.anthropic.com'; fails grep -i paddock-conversation "
     "$SCRATCH/requests");
}

TEST_F(Llm, PassesAStockExchangeUnchangedAndStoresIt) {
  start_box();
  for (const std::string stream : {"true", "false"}) {
    const std::string call = "sh ask m " + stream + " 'h\\u00e9'";
    EXPECT_EQ(ok("paddock exec box -- " + call), ok("ANTHROPIC_API_KEY=$KEY " + call));
    EXPECT_EQ(ok(R"sh(upstream_saw 'rows[-1]["body"] == rows[-2]["body"]')sh"), "True\n");
  }
  EXPECT_EQ(
      ok(R"sh(paddock history --json box | query '[(r["turn"], r["usage"]["output_tokens"], r["reply"] == rows[0]["reply"]) for r in rows]')sh"),
      "[(1, 7, True), (2, 7, True)]\n");
  EXPECT_EQ(ok("stat -c %a $PADDOCK_HOME $PADDOCK_HOME/paddock.db{,-wal,-shm} "
               "$PADDOCK_HOME/ca/authority.key | xargs"),
            "700 600 600 600 600\n");
}

TEST_F(Llm, TheSummaryHasTimeTurnsAndCost) {
  const auto summary = [](const std::string& model) {
    return sh("ANTHROPIC_API_KEY=$KEY paddock run -p claude -- sh -c 'for i in 1 2; do sh ask " +
              model + " true hi; done'")
        .err;
  };
  // Twice 10 tokens in at $15 and 7 out at $75 a million.
  EXPECT_THAT(
      summary("claude-opus-4-1-20250805"),
      testing::ContainsRegex(
          "ran for [0-9.]+s, 2 turns, about \\$0.001[34] at list prices; see `paddock history"));
  EXPECT_THAT(summary("unheard-of"), HasSubstr("2 turns, cost unknown"));
}

TEST_F(Llm, AFailedCallAppendsNothing) {
  start_box();
  ask("m false one" + named);
  EXPECT_THAT(ask("overloaded false lost -i" + named),
              AllOf(HasSubstr("529"), HasSubstr("overloaded_error")));
  EXPECT_NE(sh("paddock exec box -- sh ask breaks true lost" + named).code, 0);
  ok("paddock exec box -- env ROUTE=/count_tokens sh ask m false lost" + named + "| grep ': 3'");
  EXPECT_THAT(ask("m false two" + named), HasSubstr("said: one | two\""));
  EXPECT_EQ(turns(), "2\n");
  EXPECT_EQ(ok("paddock log box | grep -c llm.failed"), "2\n");
}

TEST_F(Llm, StreamsAtOnceButCommitsBeforeTheLastEvent) {
  start_box();
  ok("paddock exec box -- sh ask stalls true one" + named +
     "> got & eventually grep -q message_delta got");
  EXPECT_EQ(turns(), "0\n");
  EXPECT_THAT(ask("m false second -i" + named), AllOf(HasSubstr("409"), HasSubstr("under way")));
  ok("touch $SCRATCH/go; eventually grep -q message_stop got");
  EXPECT_EQ(turns(), "1\n");

  ok(R"sh(in_database "CREATE TRIGGER full BEFORE INSERT ON turns BEGIN SELECT raise(FAIL, 'disk is full'); END")sh");
  EXPECT_THAT(ask("m true two" + named), AllOf(HasSubstr("event: error"), HasSubstr("disk is full"),
                                               Not(HasSubstr("message_stop"))));
  EXPECT_THAT(ask("m false two -i" + named), AllOf(HasSubstr("502"), Not(HasSubstr("scripted"))));
}

TEST_F(Llm, AKillInMidStreamFreesTheConversation) {
  start_box();
  ok("paddock exec box -- sh ask stalls true lost" + named + R"sh(> got &
      eventually grep -q message_delta got; kill -KILL $!
      eventually logged box llm.failed)sh");
  EXPECT_THAT(ask("m false one" + named), HasSubstr("said: one\""));
}

TEST_F(Llm, KeepsConversationsApart) {
  start_box();
  start_box("other");
  EXPECT_THAT(ask("m false one -i" + named), HasSubstr("paddock-turn: 1"));
  EXPECT_THAT(ask("m false two -H 'Paddock-Conversation: d'"), HasSubstr("said: two\""));
  EXPECT_THAT(ok("paddock exec other -- sh ask m false three" + named), HasSubstr("said: three\""));
  EXPECT_THAT(ok("paddock exec box -- curl -sS http://paddock.internal/conversations/c"),
              AllOf(HasSubstr("\"turn\":1"), HasSubstr("said: one"), Not(HasSubstr("three"))));
  EXPECT_THAT(
      ok("paddock exec other -- curl -sSi --noproxy '*' http://paddock.internal/conversations/d"),
      HasSubstr("404"));
  EXPECT_THAT(ask("m false again -H 'Paddock-Parent: 0'" + named),
              HasSubstr("stands at turn 1, not 0"));
  EXPECT_THAT(ask("m false next -H 'Paddock-Parent: 1'" + named), HasSubstr("said: one | next\""));
}

TEST_F(Llm, RefusesWhatItCouldNotRecord) {
  start_box();
  EXPECT_THAT(ask("m maybe\\\" one"),
              AllOf(HasSubstr("invalid_request_error"), HasSubstr("invalid JSON")));
  EXPECT_THAT(ask(R"(m 'true,"messages":[]' one)"), HasSubstr("twice"));
  EXPECT_THAT(ask("m false one -H 'Content-Encoding: gzip'"), HasSubstr("cannot be decoded"));
  EXPECT_THAT(ask("m false one -H 'Paddock-Conversation: a b'"), HasSubstr("takes one name"));
  EXPECT_THAT(ask("m false one --http1.1 -H 'Content-Length: 40000000'"),
              HasSubstr("request_too_large"));
  EXPECT_EQ(ok("upstream_saw 'len(rows)'"), "0\n");
  EXPECT_EQ(ok("paddock log box | grep -c llm.refused"), "5\n");
}

TEST_F(Llm, WhatAnAgentWroteCannotDriveTheTerminal) {
  start_box();
  ask(R"(m false 'a\u001b[2Jb\u009bc\nTurn 9')");
  const std::string history = ok("paddock history box; paddock history --json box");
  EXPECT_THAT(history, HasSubstr("user: a\\x1b[2Jb\\u009bc\n      Turn 9"));
  EXPECT_THAT(history, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xc2\x9b"))));
  const std::string log = ok(R"sh(paddock exec box -- printf 'x\033[2Jy\302\233z\n' >/dev/null
    eventually logged box 'output.*2Jy'; paddock log box; paddock log --json box)sh");
  EXPECT_THAT(log, AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xc2\x9b"))));
}

}  // namespace
}  // namespace paddock::e2e
