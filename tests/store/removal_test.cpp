#include "store/removal.h"

#include "base/crypto.h"
#include "contract/events/jail.h"
#include "store/retention.h"
#include "store/room.h"
#include "store/stored.h"
#include "store/words.h"

namespace paddock::store {
namespace {

TEST(WordFilter, HasTheBitsThatAreStored) {
  EXPECT_EQ(hex(filter_of(*hash_words("Crème creme, torch"))), "020804da82208200");
}

TEST(WordFilter, HasEachOfItsWordsAndFewOthers) {
  std::string text;
  for (int i = 0; i < 500; ++i) text += fmt::format("in{} ", i);
  const std::string filter = filter_of(*hash_words(text));
  EXPECT_TRUE(may_have_all(filter, *hash_words(text)));
  const WordHashes others = *hash_words(replace_all(text, "in", "out"));
  EXPECT_LT(std::ranges::count_if(others, [&](auto word) { return may_have_all(filter, {word}); }),
            5);
}

TEST_F(History, AMistakenFilterGivesNoMatch) {
  turn("a", {"torch"}, "grill");
  ASSERT_EQ(why(db->script("UPDATE word_filters SET filter = x'ff'")), "ok");
  EXPECT_THAT(find("torch"), ElementsAre("a 1"));
  EXPECT_THAT(find("oven"), IsEmpty());
}

TEST_F(History, ALargeFileIsNotRewrittenWhileAJailRuns) {
  ASSERT_TRUE(save_sandbox(*db, {.id = "a", .running = true}, {events::jail_started()}));
  EXPECT_TRUE(*rewrite_unless_busy(*db));
  ASSERT_EQ(why(db->script("CREATE TABLE bulk AS SELECT zeroblob(17 << 20)")), "ok");
  EXPECT_FALSE(*rewrite_unless_busy(*db));
  ASSERT_TRUE(save_sandbox(*db, {.id = "a", .exit_code = 0}, {events::jail_ended()}));
  EXPECT_TRUE(*rewrite_unless_busy(*db));
}

TEST_F(History, ARewriteIsOwedUntilItIsDone) {
  ASSERT_EQ(why(db->script("CREATE TABLE bulk AS SELECT zeroblob(17 << 20)")), "ok");
  EXPECT_FALSE(*owe_rewrite_if_worth_it(*db));
  ASSERT_EQ(why(db->script("CREATE TABLE gone AS SELECT zeroblob(9 << 20); DROP TABLE gone")),
            "ok");
  EXPECT_TRUE(*owe_rewrite_if_worth_it(*db));
  ASSERT_EQ(why(db->script("PRAGMA incremental_vacuum")), "ok");
  EXPECT_FALSE(*is_worth_rewriting(*db));
  EXPECT_TRUE(*owe_rewrite_if_worth_it(*db));
  EXPECT_TRUE(*rewrite_unless_busy(*db));
  EXPECT_FALSE(is_rewrite_owed(scratch.path("db")));
}

TEST_F(History, ASearchGoesInStepsAlsoThroughWhatIsNotItsOwn) {
  Strings many;
  many.reserve(4100);
  for (int i = 0; i < 4100; ++i) many.push_back(fmt::format("needle {}", i));
  turn("c", many, "hay");
  turn("a", {"needle"}, "hay");
  Searching searching{{"me", "", "needle", 0, 50}, {}};
  EXPECT_TRUE(*search_some(*db, &searching, words_of));
  EXPECT_THAT(searching.matches, IsEmpty());
  EXPECT_THAT(find("needle"), ElementsAre("a 1"));
}

Task<> remove_and_release(Store& store, std::string id) {
  const Result<bool> had_text = co_await remove_sandbox(store, id);
  EXPECT_TRUE(had_text && *had_text) << why(had_text);
  co_await store.release_space();
}

TEST_F(History, ALongHistoryGoesInManyCommitsAndLeavesNoWord) {
  for (int i = 0; i < 300; ++i) {
    turn("a", {fmt::format("qzqxjv{}", i)}, "shared");
    turn("b", {fmt::format("kept{}", i)}, fmt::format("shared {}", i));
  }
  ASSERT_TRUE(contains(on_disk(), "qzqxjv"));
  Loop loop;
  Store store(loop, std::move(*Database::open(scratch.path("db"))));
  loop.run(remove_and_release(store, "a"));
  EXPECT_GT(store.commits(), 10);
  EXPECT_FALSE(contains(on_disk(), "qzqxjv"));
  EXPECT_EQ(count("SELECT count(*) FROM sandboxes WHERE id = 'a'"), 0);
  EXPECT_EQ(count("SELECT count(*) FROM events WHERE sandbox = 'a' AND payload IS NOT NULL"), 0);
  EXPECT_EQ(count("SELECT count(DISTINCT history) FROM word_filters"), 1);
  EXPECT_EQ(find("shared").size(), 300);
}

}  // namespace
}  // namespace paddock::store
