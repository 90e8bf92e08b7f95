#include "cli/transcript.h"

#include "cli/render.h"
#include "support/testing.h"

namespace paddock::cli {
namespace {

template <class T>
T parsed(std::string_view text) {
  return *contract::parse<T>(text);
}

template <class T>
std::vector<T> list_of(std::string_view text) {
  std::vector<T> items;
  const Json list = *parse_json(text);
  for (const Json& item : list.get_array()) items.push_back(*contract::decode<T>(item));
  return items;
}

contract::Turn turn_saying(const std::string& text, const std::string& model = "m") {
  return {.turn = 1,
          .thread = 1,
          .model = model,
          .transcript = {{.role = "user", .kind = "text", .text = text},
                         {.kind = "tool_call", .text = "{}", .name = model}}};
}

TEST(Transcript, PairsResultsWithTheirCallsAcrossThreads) {
  const auto threads = list_of<contract::Thread>(R"([
    {"thread":1,"kind":"main","turns":2,"first_turn":1,"model":"m","cost_usd":1.5},
    {"thread":2,"kind":"subagent","agent":"scout","turns":1,"first_turn":2,"model":"x","cost_usd":0.25,
     "unpriced":{"models":["x"],"counted_usd":0.25}}])");
  const auto turns = list_of<contract::Turn>(R"([
    {"turn":1,"thread":1,"model":"m","cost_usd":1,"priced":true,
     "usage":{"input_tokens":1,"cache_read_tokens":20,"output_tokens":3},"transcript":[
      {"kind":"tool_call","name":"Read","id":"a","text":"one"},
      {"kind":"tool_call","name":"Read","id":"b","text":"two"}]},
    {"turn":2,"thread":2,"model":"x","cost_usd":0.25,"priced":false},
    {"turn":3,"thread":1,"parent":1,"model":"m","cost_usd":0.5,"priced":true,"estimated":true,
     "transcript":[{"kind":"tool_result","id":"b","text":"2"},{"kind":"tool_result","text":"?"}]}])");
  Transcript transcript(Transcript::Style::Brief, threads);
  std::string text = transcript.opening("box");
  for (const contract::Turn& turn : turns) text += transcript.add(turn);
  EXPECT_EQ(text + transcript.closing(), R"(thread 1: main, 2 turns from turn 1, m, $1.50
thread 2: subagent scout, 1 turn from turn 2, x, no price for x (budgets count $0.2500)

Turn 1 (m, thread 1: main, 21 tokens in, 3 out, $1.00)
  tool call Read #1: one
  tool call Read #2: two

Turn 2 (x, thread 2: subagent scout, 0 tokens in, 0 out, no price for x (budgets count $0.2500))

Turn 3 (m, thread 1: main, 0 tokens in, 0 out, about $0.5000)
  Read #2 tool result: 2
  tool result: ?

Total: 3 turns, 21 tokens in, 3 out, about $1.50, and no price for x (budgets count $0.2500)
)");
}

TEST(Transcript, OnlyTheBriefStyleShortens) {
  const contract::Turn turn = turn_saying(std::string(3000, 'x') + "end");
  EXPECT_THAT(Transcript(Transcript::Style::Brief, {}).add(turn), HasSubstr("x... [3003 bytes;"));
  EXPECT_THAT(Transcript(Transcript::Style::Full, {}).add(turn), HasSubstr("xend"));
  EXPECT_THAT(Transcript(Transcript::Style::Markdown, {}).add(turn), HasSubstr("xend"));
}

TEST(Transcript, InMarkdownWhatAnAgentWroteStaysText) {
  EXPECT_EQ(Transcript(Transcript::Style::Markdown, {})
                .add(turn_saying("````\n<img src=x>\r# \x1b[2J", "`<b>\n# x")),
            "## Turn 1 (`` `<b>\\n# x ``, 0 tokens in, 0 out)\n\n"
            "user:\n\n`````text\n````\n<img src=x>\\x0d# \\x1b[2J\n`````\n\n"
            "tool call `` `<b>\\n# x ``:\n\n```text\n{}\n```\n\n");
}

TEST(Render, MatchesAndUsageCannotDriveTheTerminal) {
  EXPECT_EQ(render_match(
                parsed<contract::Match>(R"({"sandbox":"box","turn":2,"snippet":"a\u001b[2J\nb"})")),
            "box  turn 2  a\\x1b[2J\\nb\n");
  const auto rows = list_of<contract::Usage>(R"([
    {"name":"m\u001b","turns":2,"input_tokens":5,"cost_usd":1.25,"priced":false,
     "unpriced":{"models":["m\u001b"],"counted_usd":1}},
    {"name":"n","turns":1,"output_tokens":7,"cost_usd":2,"priced":true,"estimated":true}])");
  EXPECT_EQ(render_usage(rows, "model"),
            R"(MODEL  TURNS  INPUT  CACHE READ  CACHE WRITE  OUTPUT  COST
m\x1b  2      5      0           0            0       $0.2500 *
n      1      0      0           0            7       $2.00 ~
total  3      5      0           0            7       $2.25 ~ *
~ includes estimates, where no usage was reported
* leaves out calls with no price for m\x1b (budgets count $1.00)
)");
}

TEST(Render, ABudgetShowsWhatIsLeft) {
  EXPECT_EQ(render_budget(parsed<contract::Budget>(
                R"({"name":"box","turns":3,"tokens":120,"cost_usd":1.5,"max_turns":10,
    "max_total_tokens":100,"max_cost_usd":null,"calls_under_way":2,
    "today":{"tokens":500,"cost_usd":4,"max_daily_cost_usd":20}})")),
            R"(box                    SPENT  LIMIT   LEFT
turns                  3      10      7
tokens                 120    100     0
cost                   $1.50  none    -
all your tokens today  500    none    -
all your cost today    $4.00  $20.00  $16.00
2 calls under way, and not counted yet
)");
}

}  // namespace
}  // namespace paddock::cli
