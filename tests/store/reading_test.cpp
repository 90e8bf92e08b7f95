#include <random>

#include "contract/events/jail.h"
#include "store/charges.h"
#include "store/jobs.h"
#include "store/reports.h"
#include "store/retention.h"
#include "store/room.h"
#include "store/stored.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

TEST_F(History, TellsTheMainThreadFromSubagentsAndSideCalls) {
  turn("a", {"title?"}, "t");
  turn("a", {"u1"}, "r1");
  turn("a", {"look"}, "s1");
  turn("a", {"u1", "r1", "forked"}, "f", "helper");
  turn("a", {"look", "s1", "more"}, "s2");
  turn("a", {"u1", "r1", "u2"}, "r2");
  turn("a", {"u1", "r1", "u2"}, "retried");
  turn("a", {"later"}, "l1");
  turn("a", {"later", "l1", "on"}, "l2");
  charge("a", 2, 100);
  charge("a", 2, 20, "call");
  charge("a", 6, 3);
  charge("b", 2, 5000);
  Strings threads;
  const auto listed = *list_threads(*db, "a");
  for (const Thread& each : listed) {
    threads.push_back(fmt::format("{} {} {} {} {}", each.number, each.kind, each.first_turn,
                                  each.turns, each.cost));
  }
  EXPECT_THAT(threads, ElementsAre("1 side 1 1 0", "2 main 2 3 123", "3 subagent 3 2 0",
                                   "4 subagent 4 1 0", "5 side 8 2 0"));
  const auto page = *list_thread(*db, "a", 2, 0, 2);
  ASSERT_EQ(page.size(), 2);
  EXPECT_EQ(page[0].cost, 120);
  EXPECT_EQ(page[1].number, 6);
}

TEST_F(History, FindsEachMessageOnceAndOnlyForItsOwner) {
  turn("a", {"Crème brûlée recipe*"}, "use a torch");
  turn("a", {"Crème brûlée recipe", "*use a torch", "no torch here*"}, "a grill then");
  turn("a", {"Crème brûlée recipe", "use a torch", "no torch here"}, "an oven then");
  turn("b", {"torch"}, "r");
  turn("c", {"their torch"}, "r");
  EXPECT_THAT(find("torch"), ElementsAre("a 1", "a 2", "b 1"));
  EXPECT_THAT(find("torch", "you"), ElementsAre("c 1"));
  EXPECT_THAT(find("torch", "me", "b"), ElementsAre("b 1"));
  EXPECT_THAT(find("torch", "me", "c"), IsEmpty());
  EXPECT_THAT(find("RECIPE creme"), ElementsAre("a 1"));
  EXPECT_THAT(find("recipe torch"), IsEmpty());
}

TEST_F(History, WordsAreNeverSyntax) {
  turn("a", {"this OR that, NOT text: near(x) src/main.cpp"}, "other");
  for (const char* words : {"this OR", "NOT", "text:", "\"this", "NEAR(x", "src/main.cpp", "-that",
                            "^that", "this—that", "{text}"}) {
    EXPECT_THAT(find(words), ElementsAre("a 1")) << words;
  }
  for (const char* words : {"this OR other", "th*", "that NOT absent"})
    EXPECT_THAT(find(words), IsEmpty()) << words;
  EXPECT_THAT(find("\"*\" ()"), ElementsAre(HasSubstr("needs a word")));
  EXPECT_THAT(find(std::string(1000, 'x')), IsEmpty());
  EXPECT_THAT(find(std::string(1001, 'x')), ElementsAre(HasSubstr("at most 1000 bytes")));
}

TEST_F(History, ASnippetIsTheTextAroundTheWords) {
  std::string filler;
  for (int i = 0; i < 500; ++i) filler += "hay\n";
  turn("a", {filler + "a needle\x1b here " + filler}, "second needle");
  const auto first = *search({"me", "", "needle", 0, 1});
  ASSERT_EQ(first.size(), 1);
  EXPECT_THAT(first[0].snippet, testing::MatchesRegex("[.]{3}(hay )+a needle here( hay)+[.]{3}"));
  const auto rest = *search({"me", "", "needle", first[0].id, 9});
  ASSERT_EQ(rest.size(), 1);
  EXPECT_EQ(rest[0].snippet, "second needle");
}

TEST_F(History, UsageSumsSettledChargesOfTheCallerAlone) {
  constexpr std::int64_t day = 86400000;
  charge("a", 1, 100);
  charge("a", {}, 9000, "reserved");
  charge("a", {}, 20, "abandoned", "m", day);
  charge("b", 1, 300, "turn", "unknown", day);
  charge("c", 1, 4000);
  ASSERT_TRUE(drop_sandbox(*db, "b"));
  const auto sums = [&](const UsageQuery& query) -> Strings {
    const auto rows = sum_usage(*db, query);
    if (!rows) return {rows.error().message};
    Strings lines;
    for (const UsageRow& row : *rows) {
      lines.push_back(fmt::format("{}/{} {} {} {}{}{}", row.key, row.name, row.turns,
                                  row.usage.tokens(), row.cost, row.estimated ? "~" : "",
                                  row.priced ? "" : "*"));
    }
    return lines;
  };
  EXPECT_THAT(sums({"me", "", "sandbox"}), ElementsAre("b/ 1 17 300*", "a/a 1 34 120~"));
  EXPECT_THAT(sums({"me", "", "day"}),
              ElementsAre("1970-01-01/ 1 17 100", "1970-01-02/ 1 34 320~*"));
  EXPECT_THAT(sums({"me", "a", "model", day}), ElementsAre("m/ 0 17 20~"));
  EXPECT_THAT(sums({"me", "b", "model"}), ElementsAre("unknown/ 1 17 300*"));
  EXPECT_THAT(sums({"you", "b", "model"}), ElementsAre(HasSubstr("no sandbox is called")));
  EXPECT_THAT(sums({"me", "", "week"}), ElementsAre(HasSubstr("not by \"week\"")));
}

TEST_F(History, AChargeKeepsTheRequesterOfTheRunThatReservedIt) {
  const auto begin_run = [&](const std::string& requester) {
    SandboxRecord record = *load_sandbox(*db, "a");
    record.settings.requester = requester;
    EXPECT_EQ(why(save_sandbox(*db, record, {})), "ok");
    return *reserve_charge(*db, "a", "me", {});
  };
  const std::int64_t first = begin_run("slack:U1");
  const std::int64_t second = begin_run("slack:U2");
  ASSERT_EQ(why(settle_charge(*db, first, {.kind = "call", .cost = 30}, {})), "ok");
  ASSERT_EQ(why(settle_charge(*db, second, {.kind = "call", .cost = 4}, {})), "ok");
  ASSERT_TRUE(drop_sandbox(*db, "a"));

  const auto rows = sum_usage(*db, {.owner = "you", .by = "requester", .of_all = true});
  ASSERT_EQ(why(rows), "ok");
  Strings sums;
  for (const UsageRow& row : *rows) sums.push_back(fmt::format("{} {}", row.key, row.cost));
  EXPECT_THAT(sums, ElementsAre("slack:U1 30", "slack:U2 4"));
  EXPECT_TRUE(sum_usage(*db, {.owner = "you", .by = "requester"})->empty());
}

TEST_F(History, ForgettingKeepsTheChargesAndTheCountOfTurns) {
  turn("a", {"u1"}, "r1");
  turn("a", {"u1", "r1", "u2"}, "r2");
  charge("a", 2, 100);
  ASSERT_EQ(
      why(db->script(
          "INSERT INTO conversations (sandbox, name, dialect, turn) VALUES ('a', 'c', 'd', 2);"
          "INSERT INTO replies (sandbox, turn, request_hash, state, content_type) VALUES ('a', 2, "
          "x'00', 'lost', '')")),
      "ok");
  ASSERT_TRUE(save_sandbox(*db, {.id = "a", .running = true}, {events::jail_started()}));
  EXPECT_THAT(why(forget_history(*db, "a")), HasSubstr("a is running"));
  EXPECT_THAT(find("u2"), ElementsAre("a 2"));
  ASSERT_TRUE(save_sandbox(*db, {.id = "a", .exit_code = 0}, {events::jail_ended()}));
  EXPECT_EQ(*forget_history(*db, "a"), 2);
  for (const char* sql : {"SELECT count(*) FROM messages", "SELECT count(*) FROM blobs",
                          "SELECT count(*) FROM turns", "SELECT count(*) FROM conversations",
                          "SELECT count(*) FROM replies", "SELECT count(*) FROM word_filters"}) {
    EXPECT_EQ(count(sql), 0) << sql;
  }
  EXPECT_EQ(count("SELECT sum(cost) FROM charges"), 100);
  EXPECT_EQ(to_text(list_events(*db, "a", 0, 99)->back().payload),
            R"({"turns":2,"reason":"forget"})");
  EXPECT_EQ(turn("a", {"u1", "r1", "u3"}, "r3"), 3);
  EXPECT_THAT(find("u1"), ElementsAre("a 3"));
  EXPECT_THAT(find("u2"), IsEmpty());
}

TEST_F(History, AJobsResultIsForgottenOnlyOnceItIsClosed) {
  const MaybeNumber own = *add_job(*db, {.key = "1", .lane = "a", .task = "prompt"}, 9);
  const MaybeNumber other = *add_job(*db, {.key = "2", .lane = "b", .task = "prompt"}, 9);
  ASSERT_EQ(why(close_job(*db, other.value_or(0), "reply", true)), "ok");
  EXPECT_THAT(why(forget_jobs(*db, "a")), HasSubstr("a has a task that is not finished"));
  ASSERT_EQ(why(close_job(*db, own.value_or(0), "reply", true)), "ok");
  EXPECT_EQ(why(forget_jobs(*db, "a")), "ok");
  EXPECT_EQ(
      count("SELECT sum(id) FROM jobs WHERE instr(task, 'prompt') OR instr(progress, 'reply')"),
      other);
}

TEST_F(History, AClosedJobsPayloadIsKeptOnlyForATime) {
  const Json kept = JsonObject{{"ending", 1}, {"result", "reply"}};
  for (const char* key : {"1", "2", "3", "4"})
    ASSERT_TRUE(add_job(*db, {.key = key, .lane = key, .task = "prompt"}, 9));
  for (const int id : {1, 2, 3}) ASSERT_EQ(why(close_job(*db, id, kept, true)), "ok");
  ASSERT_TRUE(
      db->script("UPDATE jobs SET received = received - 86400000 * iif(id = 2, 29, 31) "
                 "WHERE id != 3"));
  const char* holders =
      "SELECT sum(id) FROM jobs WHERE instr(task, 'prompt') OR instr(progress, 'reply')";
  ASSERT_EQ(why(strip_old_jobs(*db, std::nullopt)), "ok");
  EXPECT_EQ(count(holders), 2 + 3 + 4);
  ASSERT_EQ(why(strip_old_jobs(*db, 24h)), "ok");
  EXPECT_EQ(count(holders), 3 + 4);
  for (const char* lane : {"3", "4"}) ASSERT_EQ(why(strip_jobs(*db, lane)), "ok");
  EXPECT_EQ(count(holders), 4);
  EXPECT_EQ(count("SELECT count(*) FROM jobs WHERE instr(progress, 'ending')"), 3);
}

TEST_F(History, OnlyStoppedSandboxesWithNoRecentTurnExpire) {
  for (const char* id : {"a", "b", "c"}) turn(id, {"old"}, "r");
  ASSERT_TRUE(db->script("UPDATE turns SET ended_at = 1000"));
  turn("b", {"new"}, "r");
  ASSERT_TRUE(save_sandbox(*db, {.id = "c", .running = true}, {events::jail_started()}));
  EXPECT_THAT(*list_expired(*db, 1000), IsEmpty());
  EXPECT_THAT(*list_expired(*db, 1001), ElementsAre(testing::Field(&SandboxRecord::id, "a")));
  ASSERT_EQ(why(expire_history(*db, {"a"})), "ok");
  EXPECT_THAT(*list_expired(*db, INT64_MAX), ElementsAre(testing::Field(&SandboxRecord::id, "b")));
  EXPECT_THAT(find("old"), ElementsAre("b 1"));
  EXPECT_THAT(find("old", "you"), ElementsAre("c 1"));
}

// Two sandboxes take turns, so that they share pages. The doomed one's words all hold "qzq".
class Deletion : public History, public testing::WithParamInterface<std::string> {};

// The mark is long enough not to turn up by chance among the salts and hashes.
TEST_P(Deletion, LeavesNoWordOnDiskAndShrinksTheFile) {
  std::mt19937 random(1);
  const auto words = [&](std::string_view mark) {
    std::string text;
    for (size_t i = random() % 8 == 0 ? 200 : 1; i > 0; --i)
      text += fmt::format("{:x}{} ", random(), mark);
    return text;
  };
  std::string huge = "qzqxjv";
  for (int i = 0; i < 20000; ++i) huge += "語";
  turn("a", {huge, "İqzqxjvǅ \xff\xc3qzqxjv e\u0301qzqxjv ẞqzqxjv"}, "shared");
  for (int i = 0; i < 300; ++i) {
    turn("a", {words("qzqxjv")}, words("qzqxjv"));
    turn("b", {words("kept")}, "shared " + words("kept"));
  }
  ASSERT_TRUE(checkpoint(*db));
  const size_t before = on_disk().size();
  turn("a", {"lastqzqxjv"}, "r");
  ASSERT_TRUE(contains(on_disk(), "qzqxjv"));

  if (GetParam() == "rm") {
    ASSERT_EQ(why(drop_sandbox(*db, "a")), "ok");
    ASSERT_EQ(why(release_space(*db, false)), "ok");
  } else {
    ASSERT_EQ(why(forget_history(*db, "a")), "ok");
  }
  EXPECT_EQ(on_disk().find("qzqxjv"), std::string::npos);
  EXPECT_LT(on_disk().size(), before * 0.8);
  EXPECT_EQ(count("SELECT count(*) FROM word_filters WHERE blob NOT IN (SELECT id FROM blobs)"), 0);
  EXPECT_EQ(find("shared").size(), 300);
}

INSTANTIATE_TEST_SUITE_P(By, Deletion, testing::Values("rm", "forget"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace paddock::store
