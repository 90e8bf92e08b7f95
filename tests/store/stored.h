#pragma once

#include "base/log.h"
#include "store/history.h"
#include "store/sandboxes.h"
#include "store/search.h"
#include "support/testing.h"

namespace paddock::store {

// A database with the sandboxes "a" and "b" of the caller "me", and "c" of "you". A message is
// plain text, in which "*" stands for a cache marker: it does not change what the message is.
class History : public testing::Test {
 protected:
  History() {
    for (const std::string id : {"a", "b", "c"}) {
      const SandboxRecord record{id, id == "c" ? "you" : "me", id, "/p"};
      EXPECT_EQ(why(create_sandbox(*db, record, {})), "ok");
    }
  }

  static std::string unmarked(std::string_view text) { return replace_all(text, "*", ""); }
  static std::string words_of(std::string_view /*dialect*/, std::string_view text) {
    return unmarked(text);
  }

  std::int64_t add(const std::string& sandbox, const NewTurn& turn) {
    std::int64_t number = 0;
    const Status stored = db->transaction(Durability::ProcessCrash, [&]() -> Status {
      ASSIGN(const AddedTurn added, add_turn(*db, sandbox, turn));
      number = added.number;
      return done;
    });
    EXPECT_EQ(why(stored), "ok");
    return number;
  }

  std::int64_t turn(const std::string& sandbox, const Strings& messages, const std::string& reply,
                    const std::string& agent = "") {
    NewTurn turn{{}, {"<", {messages.begin(), messages.end()}, ">"}, {{reply}}, unmarked, unmarked};
    turn.facts.agent = agent;
    return add(sandbox, turn);
  }

  Result<std::vector<Match>> search(const Search& wanted) {
    Searching searching{wanted, {}};
    for (bool more = true; more;) {
      ASSIGN(more, search_some(*db, &searching, words_of));
    }
    return searching.matches;
  }

  // "SANDBOX TURN" for each match, or else the error.
  Strings find(const std::string& words, const std::string& owner = "me",
               const std::string& sandbox = "") {
    const auto matches = search({owner, sandbox, words, 0, 1000});
    if (!matches) return {matches.error().message};
    Strings found;
    for (const Match& match : *matches)
      found.push_back(fmt::format("{} {}", match.sandbox, match.turn));
    return found;
  }

  // With 10 tokens in and 7 out.
  void charge(const std::string& sandbox, MaybeNumber turn, std::int64_t cost,
              const std::string& kind = "turn", const std::string& model = "m",
              std::int64_t time = 0) {
    EXPECT_EQ(
        why(db->execute(
            "INSERT INTO charges (sandbox, owner, time, kind, turn, model, turns, input_tokens, "
            "output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost, priced, "
            "estimated) SELECT id, owner, ?6, ?4, ?2, ?5, ?4 = 'turn', 10, 7, 0, 0, 0, ?3, "
            "?5 != 'unknown', ?4 = 'abandoned' FROM sandboxes WHERE id = ?1",
            {sandbox, turn, cost, kind, model, time})),
        "ok");
  }

  std::int64_t count(const char* sql) { return db->number(sql)->value_or(0); }

  // Every byte of the file and of its write-ahead log.
  std::string on_disk() {
    return *read_file(scratch.path("db"), 1U << 28U) +
           *read_file(scratch.path("db-wal"), 1U << 28U);
  }

  Scratch scratch;
  std::unique_ptr<Database> db = std::move(*Database::open(scratch.path("db")));
};

}  // namespace paddock::store
