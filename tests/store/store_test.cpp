#include <random>

#include "base/crypto.h"
#include "contract/events/network.h"
#include "store/conversations.h"
#include "store/sandboxes.h"
#include "store/timeline.h"
#include "support/testing.h"

namespace paddock::store {
namespace {

class Stored : public testing::Test {
 protected:
  Stored() {
    for (const char* id : {"a", "b"}) {
      EXPECT_EQ(why(create_sandbox(*db, {id, "me", id, "/p"}, {})), "ok");
    }
  }

  // A message's "*" stands for a cache marker, which does not change what it is.
  Result<std::int64_t> turn(const std::string& sandbox, const Strings& messages,
                            const std::string& reply, const std::string& conversation = "") {
    const NewTurn added{{conversation},
                        {"<", {messages.begin(), messages.end()}, ">"},
                        {{reply}},
                        [](std::string_view text) { return replace_all(text, "*", ""); }};
    AddedTurn place;
    TRY(db->transaction(Durability::ProcessCrash, [&]() -> Status {
      ASSIGN(place, add_turn(*db, sandbox, added));
      return conversation.empty() ? done : move_conversation(*db, sandbox, added.facts, place);
    }));
    return place.number;
  }

  std::int64_t count(const char* sql) { return db->number(sql)->value_or(0); }

  Scratch scratch;
  std::unique_ptr<Database> db = std::move(*Database::open(scratch.path("db")));
};

TEST_F(Stored, AResentConversationAddsOnlyItsNewMessages) {
  EXPECT_EQ(*turn("a", {"u1"}, "r1"), 1);
  EXPECT_EQ(*turn("a", {"u1", "r1", "u2"}, "r2"), 2);
  EXPECT_EQ(count("SELECT count(*) FROM messages"), 4);
  const auto turns = *list_turns(*db, "a", 0, 10);
  EXPECT_EQ(turns.at(0).parent, std::nullopt);
  EXPECT_EQ(turns.at(1).parent, 1);
  EXPECT_THAT(turns.at(1).new_messages, ElementsAre("u2"));
}

TEST_F(Stored, RespelledMessagesContinueTheThreadAndKeepTheirBytes) {
  EXPECT_TRUE(turn("a", {"u1*"}, "r1") && turn("a", {"u1", "r1", "u2*"}, "r2"));
  EXPECT_TRUE(turn("a", {"u1", "r1", "u2", "rewritten", "u3"}, "r3"));
  const auto turns = *list_turns(*db, "a", 0, 10);
  EXPECT_EQ(turns.at(1).parent, 1);
  EXPECT_EQ(turns.at(2).parent, 2);
  EXPECT_THAT(turns.at(2).new_messages, ElementsAre("rewritten", "u3"));
  EXPECT_EQ(*request_of_turn(*db, "a", 1), "<u1*>");
  EXPECT_EQ(*request_of_turn(*db, "a", 2), "<u1,r1,u2*>");
  EXPECT_FALSE(request_of_turn(*db, "a", 4));
}

TEST_F(Stored, RetriesAndSubagentsAreBranches) {
  EXPECT_TRUE(turn("a", {"u1"}, "r1") && turn("a", {"side"}, "s") &&
              turn("a", {"u1", "r1", "u2"}, "x") && turn("a", {"u1", "r1", "u2"}, "y"));
  std::vector<MaybeNumber> parents;
  const auto turns = *list_turns(*db, "a", 0, 10);
  parents.reserve(turns.size());
  for (const Turn& each : turns) parents.push_back(each.parent);
  EXPECT_THAT(parents, ElementsAre(std::nullopt, std::nullopt, 1, 1));
}

TEST_F(Stored, SandboxesShareNothing) {
  EXPECT_TRUE(turn("a", {"u1"}, "r1", "c") && turn("b", {"u1"}, "other", "c"));
  EXPECT_THAT(load_conversation(*db, "a", "c")->messages, ElementsAre("u1", "r1"));
  EXPECT_EQ(load_conversation(*db, "a", "d")->head, 0);
  EXPECT_EQ(why(drop_sandbox(*db, "a")), "ok");
  EXPECT_THAT(load_conversation(*db, "b", "c")->messages, ElementsAre("u1", "other"));
  EXPECT_EQ(count("SELECT count(DISTINCT history) FROM blobs"), 1);
  EXPECT_FALSE(turn("a", {"late"}, "r"));
}

TEST_F(Stored, MovingMarkersCostLittleSpace) {
  std::mt19937 random(1);
  Strings messages;
  size_t transcript = 0;
  const auto fresh = [&] {
    std::string text(4000, '\0');
    for (char& c : text) c = static_cast<char>('+' + (random() % 200));
    transcript += text.size();
    return text;
  };
  for (int i = 0; i < 50; ++i) {
    messages.push_back(fresh() + "*");
    const std::string reply = fresh();
    ASSERT_TRUE(turn("a", messages, reply));
    messages.back().pop_back();
    messages.push_back("*" + reply);
  }
  EXPECT_LT(count("SELECT sum(length(data)) FROM blobs"), transcript * 1.1);
}

TEST_F(Stored, ATurnThatFailsAtAnyTableLeavesNothing) {
  for (const char* table : {"blobs", "messages", "turns", "events"}) {
    ASSERT_TRUE(db->script(fmt::format(
        "CREATE TRIGGER stop BEFORE INSERT ON {} BEGIN SELECT raise(FAIL, 'full'); END", table)));
    EXPECT_THAT(why(turn("a", {"u1"}, "r1")), HasSubstr("full"));
    EXPECT_EQ(count("SELECT (SELECT count(*) FROM blobs) + (SELECT count(*) FROM turns)"), 0);
    ASSERT_TRUE(db->script("DROP TRIGGER stop"));
  }
  EXPECT_EQ(*turn("a", {"u1"}, "r1"), 1);
}

TEST_F(Stored, DamagedTextIsReportedAndNotReturned) {
  ASSERT_TRUE(turn("a", {"u1"}, "r1", "c"));
  ASSERT_TRUE(
      db->script("UPDATE blobs SET data = (SELECT data FROM blobs WHERE id = 2) WHERE id = 1"));
  EXPECT_THAT(why(load_conversation(*db, "a", "c")), HasSubstr("damaged"));
}

TEST_F(Stored, TheChainOutlivesItsPayloads) {
  ASSERT_TRUE(append_event(*db, "a", events::dns_name({.name = "x"})));
  const auto links = [&] {
    int verified = 0;
    std::string chain(32, '\0');
    EXPECT_TRUE(db->query(
        "SELECT seq, time, kind, digest, chain, salt, payload FROM events WHERE sandbox = 'a' "
        "ORDER BY seq",
        {}, [&](const Row& row) {
          chain = sha256({chain,
                          fmt::format("a\n{}\n{}\n{}\n", row.number(0), row.number(1), row.text(2)),
                          row.text(3)});
          const bool payload_fits =
              row.text(6).empty() || sha256({row.text(5), row.text(6)}) == row.text(3);
          if (chain == row.text(4) && payload_fits) ++verified;
        }));
    return verified;
  };
  EXPECT_EQ(links(), 2);
  ASSERT_TRUE(drop_sandbox(*db, "a"));
  EXPECT_EQ(links(), 3);
  EXPECT_EQ(count("SELECT count(payload) FROM events WHERE sandbox = 'a'"), 0);
}

TEST_F(Stored, TheFileIsVersionedAndReopens) {
  ASSERT_TRUE(turn("a", {"u1"}, "r1"));
  db = std::move(*Database::open(scratch.path("db")));
  EXPECT_EQ(find_sandbox(*db, "me", "a")->turns, 1);
  EXPECT_FALSE(find_sandbox(*db, "another", "a"));
  EXPECT_EQ(count("SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
  ASSERT_TRUE(db->script("PRAGMA application_id = 7"));
  EXPECT_THAT(why(Database::open(scratch.path("db"))), HasSubstr("not a Paddock database"));
}

}  // namespace
}  // namespace paddock::store
