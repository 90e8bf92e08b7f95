#include "checkpoints/logbook.h"

#include "base/crypto.h"
#include "checkpoints/periods.h"
#include "support/testing.h"

namespace paddock::checkpoints {
namespace {

// One run. Times are in seconds, and each checkpoint takes what the logbook has by then.
class Diary {
 public:
  Diary() { add("start", 0); }

  void turn(double asked, double replied, Strings calls, std::optional<std::int64_t> parent = {},
            Strings answered = {}, bool offers_tools = true) {
    book->add_turn({++turns_, parent, std::move(answered), offers_tools, ms(asked), ms(replied)});
    add("turn", asked);
    book->release(turns_, std::move(calls), ms(replied));
  }

  // A letter for each period: the agent's, the user's or both's.
  std::string end(double time, bool by_itself) {
    book->end(ms(time), by_itself);
    add("end", time);
    std::string letters;
    for (const workspace::Period& period : periods_since(all_, 1, false).files)
      letters += period.by.agent ? "AB"[period.by.user ? 1 : 0] : 'U';
    return letters;
  }

  static std::int64_t ms(double seconds) {
    return 1000 + static_cast<std::int64_t>(seconds * 1000);
  }

  std::shared_ptr<Logbook> book = std::make_shared<Logbook>("box", ms(0), true);

 private:
  void add(const std::string& kind, double time) {
    all_.push_back({.number = std::ssize(all_) + 1, .kind = kind, .time = ms(time)});
    if (kind != "start") all_.back().witnessed = Witnessed{book->take()}.text();
  }

  std::int64_t turns_ = 0;
  std::vector<store::Checkpoint> all_;
};

TEST(Logbook, OnlyToolCallsAreTheAgents) {
  Diary run;
  run.turn(1, 5, {"a"});
  run.turn(6, 9, {}, 1, {"a"});
  run.turn(60, 65, {}, 2);
  EXPECT_EQ(run.end(100, true), "AAUU");
}

TEST(Logbook, WhatIsSavedDuringAnUndoIsNotItsWork) {
  const auto file = [](const char* hash) {
    return workspace::Node{workspace::Node::Type::File, 0644, 1, hash};
  };
  const std::vector<workspace::Change> planned{{"deleted", file("agent"), std::nullopt},
                                               {"restored", file("agent"), file("old")},
                                               {"spared", file("agent"), file("old")}};
  std::vector<workspace::Change> happened = planned;
  happened.back().after = file("user");
  happened.push_back({"new", std::nullopt, file("user")});
  Witnessed account;
  account.meanwhile = workspace::beside_the_plan(happened, planned);
  std::vector<store::Checkpoint> all{{.number = 1, .kind = "undo"},
                                     {.number = 2, .kind = "undone"}};
  all.back().witnessed = account.text();

  const Periods periods = periods_since(all, 1, false);
  EXPECT_EQ(periods.files.at(0).contested, (std::set{hex("new"), hex("spared")}));
  EXPECT_EQ(periods.repository.at(0).contested, periods.files.at(0).contested);
}

TEST(Logbook, AProgramWithoutToolsMayWriteAtAnyTime) {
  Diary run;
  run.turn(10, 15, {}, {}, {}, false);
  run.turn(60, 65, {}, 1, {}, false);
  EXPECT_EQ(run.end(100, false), "AAA");
}

TEST(Logbook, StartingAndWindingDownAreTheAgentsOnlyIfBrief) {
  Diary quick;
  quick.turn(1, 2, {});
  EXPECT_EQ(quick.end(3, true), "AA");
  Diary stopped;
  stopped.turn(1, 2, {});
  EXPECT_EQ(stopped.end(3, false), "AU");
  Diary slow;
  slow.turn(30, 32, {});
  EXPECT_EQ(slow.end(60, true), "BU");
}

TEST(Logbook, AScriptAroundTheAgentMayWriteBetweenItsTurns) {
  Diary run;
  run.book->see({.time = Diary::ms(1), .is_under_a_shell = true});
  run.turn(1, 2, {});
  run.turn(3, 4, {});
  run.turn(60, 61, {});
  EXPECT_EQ(run.end(100, true), "AABB");
}

TEST(Logbook, ASubagentsLastReplyDoesNotEndItsCallersCall) {
  Diary run;
  run.turn(1, 2, {"task"});
  run.turn(3, 4, {});
  run.turn(50, 51, {}, 1, {"task"});
  EXPECT_EQ(run.end(100, false), "AAAU");
}

TEST(Logbook, ACallIsAnsweredByItsIdThoughTheHistoryWasRewritten) {
  Diary run;
  run.turn(1, 2, {"a"});
  run.turn(3, 4, {}, {}, {"a"});
  EXPECT_EQ(run.end(100, false), "AAU");
}

TEST(Logbook, ANeighbourCountsOnlyWhileBothAreAtWork) {
  Diary run;
  run.turn(1, 2, {"a"});
  run.turn(3, 4, {}, 1, {"a"});
  const auto other = std::make_shared<Logbook>("other", Diary::ms(10), false);
  Logbook::introduce(run.book, other);
  run.turn(20, 21, {"b"}, 2);
  other->end(Diary::ms(22), true);
  run.turn(25, 26, {"c"}, 3, {"b"});
  run.turn(27, 28, {}, 4, {"c"});
  EXPECT_EQ(run.end(100, false), "AAUBAU");
  EXPECT_TRUE(other->take().empty());
}

TEST(Logbook, AnOpenCallWithNothingRunningIsALullOnlyAtATerminal) {
  const auto lulls = [](bool is_at_a_terminal, bool has_a_command) {
    Logbook book("box", 0, true);
    book.add_turn({.number = 1, .offers_tools = true, .asked_at = 100, .replied_at = 1000});
    book.release(1, {"a"}, 1000);
    for (std::int64_t time = 2000; time <= 20000; time += 1000)
      book.see({time, has_a_command, false, is_at_a_terminal});
    book.add_turn({.number = 2, .parent = 1, .asked_at = 20000, .replied_at = 21000});
    std::string found;
    for (const Spell& spell : book.take()) {
      if (spell.kind == Spell::lull) found += fmt::format("{}-{}", spell.from, spell.to);
    }
    return found;
  };
  EXPECT_EQ(lulls(true, false), "5000-17000");
  EXPECT_EQ(lulls(false, false), "");
  EXPECT_EQ(lulls(true, true), "");
}

TEST(Logbook, AfterARestartOfTheDaemonEitherMayHaveWrittenUntilTheNextTurn) {
  Diary run;
  run.turn(1, 2, {"a"});
  run.book = std::make_shared<Logbook>("box", Diary::ms(10), true);
  run.book->resume(Diary::ms(10));
  run.turn(11, 12, {}, 1, {"a"});
  EXPECT_EQ(run.end(100, false), "ABU");
}

}  // namespace
}  // namespace paddock::checkpoints
