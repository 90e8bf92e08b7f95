#include <sqlite3.h>
#include <zstd.h>

#include "base/crypto.h"
#include "store/charges.h"
#include "store/conversations.h"
#include "store/retention.h"
#include "store/stored.h"
#include "store/timeline.h"
#include "store/verify.h"

namespace paddock::store {
namespace {

std::string blob(std::string_view bytes) {
  return fmt::format("x'{}'", hex(bytes));
}

std::string or_null(std::int64_t id) {
  return id == 0 ? "NULL" : std::to_string(id);
}

// Writes rows as version 1 did, with none of the present code.
class VersionOne {
 public:
  struct Node {
    std::int64_t id = 0;
    std::string wire = std::string(32, '\0');
    std::string content = std::string(32, '\0');
    std::int64_t body = 0;
  };

  explicit VersionOne(const std::string& path) {
    sqlite3_open(path.c_str(), &connection_);
    run("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON");
    run(*read_file("tests/store/formats/1.sql", 1U << 20U));
  }
  VersionOne(const VersionOne&) = delete;
  ~VersionOne() { sqlite3_close(connection_); }

  void begin_sandbox(const std::string& id, const std::string& owner) {
    run(fmt::format(
        "INSERT INTO sandboxes (id, owner, name, project, settings, profile, seed, created_at) "
        "VALUES ('{0}', '{1}', '{0}', '/p', '{{}}', '[]', x'00', 1)",
        id, owner));
    sandbox_ = id;
    chain_.assign(32, '\0');
    events_ = turns_ = envelope_ = 0;
    event("sandbox.created", R"({"name":"box"})");
  }

  Node message(const Node& parent, const std::string& text, std::int64_t base = 0) {
    Node node{0, sha256({parent.wire, text}), sha256({parent.content, replace_all(text, "*", "")}),
              put(text, base)};
    node.id = run(
        fmt::format("INSERT INTO messages (sandbox, parent, wire_hash, content_hash, body) "
                    "VALUES ('{}', {}, {}, {}, {})",
                    sandbox_, or_null(parent.id), blob(node.wire), blob(node.content), node.body));
    return node;
  }

  void turn(std::int64_t parent, const std::string& conversation, const Node& request,
            const Node& reply) {
    ++turns_;
    envelope_ = put(fmt::format("<system {} and a long list of tools>", turns_),
                    turns_ == 2 ? envelope_ : 0);
    run(fmt::format(
        "INSERT INTO turns VALUES ('{}', {}, {}, '{}', 'anthropic', 'api.anthropic.com', "
        "'claude-opus-4-1', "
        "1000, 2000, {}, 1, {}, 1, {}, '{{\"id\":\"msg_1\"}}', 'end_turn', 10, 7, 300, 40)",
        sandbox_, turns_, or_null(parent), conversation, envelope_, request.id, reply.id));
    event("llm.turn", fmt::format(R"({{"turn":{},"hash":"{}"}})", turns_, hex(reply.wire)));
  }

 private:
  std::int64_t run(const std::string& sql) {
    EXPECT_EQ(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
        << sqlite3_errmsg(connection_);
    return sqlite3_last_insert_rowid(connection_);
  }

  std::int64_t put(const std::string& text, std::int64_t base) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                       ZSTD_freeCCtx);
    ZSTD_CCtx_refPrefix(context.get(), texts_[base].data(), texts_[base].size());
    std::string frame(ZSTD_compressBound(text.size()), '\0');
    frame.resize(
        ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size()));
    const std::int64_t id =
        run(fmt::format("INSERT INTO blobs (sandbox, hash, base, data) VALUES ('{}', {}, {}, {})",
                        sandbox_, blob(sha256({text})), or_null(base), blob(frame)));
    texts_[id] = text;
    return id;
  }

  void event(const std::string& kind, const std::string& payload) {
    const std::string salt = random_bytes(16);
    const std::string digest = sha256({salt, payload});
    chain_ = sha256({chain_, fmt::format("{}\n{}\n5\n{}\n", sandbox_, ++events_, kind), digest});
    run(
        fmt::format("INSERT INTO events (sandbox, seq, time, kind, salt, payload, digest, chain) "
                    "VALUES ('{}', {}, 5, '{}', {}, '{}', {}, {})",
                    sandbox_, events_, kind, blob(salt), payload, blob(digest), blob(chain_)));
  }

  sqlite3* connection_ = nullptr;
  std::map<std::int64_t, std::string> texts_;
  std::string sandbox_;
  std::string chain_;
  std::int64_t events_ = 0;
  std::int64_t turns_ = 0;
  std::int64_t envelope_ = 0;
};

// "old" has a stock thread with a moved marker (turns 1 and 2) and a named conversation (3 and 4).
class Migration : public History {
 protected:
  Migration() {
    {
      VersionOne old(scratch.path("old"));
      old.begin_sandbox("old", "me");
      const auto marked = old.message({}, question + "*");
      const auto reply = old.message(marked, "a paddock");
      old.turn(0, "", marked, reply);
      const auto resent =
          old.message(old.message({}, question, marked.body), "a paddock*", reply.body);
      const auto next = old.message(resent, "and cows?");
      old.turn(1, "", next, old.message(next, "a pasture"));
      const auto hello = old.message({}, "hello");
      const auto greeting = old.message(hello, "good day");
      old.turn(0, "chat", hello, greeting);
      const auto bye = old.message(greeting, "bye");
      old.turn(3, "chat", bye, old.message(bye, "farewell"));
      old.begin_sandbox("theirs", "you");
      const auto secret = old.message({}, "my horses");
      old.turn(0, "chat", secret, old.message(secret, "noted"));
      old.begin_sandbox("silent", "me");
    }
    db = std::move(*Database::open(scratch.path("old")));
  }

  const std::string question = "where do the horses stay when it is warm outside?";
};

TEST_F(Migration, VerifiesBeforeAndAfter) {
  {
    VersionOne untouched(scratch.path("untouched"));
    untouched.begin_sandbox("old", "me");
    const auto hello = untouched.message({}, "hello");
    untouched.turn(0, "", hello, untouched.message(hello, "good day"));
  }
  for (const auto& [file, turns] : {std::pair{"untouched", 1}, {"old", 5}}) {
    const auto report = verify_timelines(scratch.path(file), {});
    ASSERT_EQ(why(report), "ok");
    EXPECT_EQ(to_text(contract::encode(*report).at("findings")), "[]");
    EXPECT_EQ(report->turns, turns);
  }
}

TEST_F(Migration, KeepsEveryTurnByteForByte) {
  EXPECT_EQ(*request_of_turn(*db, "old", 1),
            "<" + question + "*system 1 and a long list of tools>");
  EXPECT_EQ(*request_of_turn(*db, "old", 2),
            "<" + question + ",a paddock*,and cows?system 2 and a long list of tools>");
  Strings turns;
  const auto listed = *list_turns(*db, "old", 0, 9);
  for (const Turn& each : listed) {
    turns.push_back(fmt::format("{} {} {}", each.thread, each.parent.value_or(0),
                                join(each.reply.messages, "|")));
    EXPECT_EQ(each.reply.details, R"({"id":"msg_1"})");
    EXPECT_EQ(each.reply.usage, (Usage{10, 7, 300, 40}));
  }
  EXPECT_THAT(turns, ElementsAre("1 0 a paddock", "1 1 a pasture", "2 0 good day", "2 3 farewell"));
  EXPECT_THAT(load_conversation(*db, "old", "chat")->messages,
              ElementsAre("hello", "good day", "bye", "farewell"));
  EXPECT_THAT(load_conversation(*db, "theirs", "chat")->messages,
              ElementsAre("my horses", "noted"));
  EXPECT_EQ(find_sandbox(*db, "me", "old")->turns, 4);
  EXPECT_EQ(count("SELECT count(*) FROM pragma_foreign_key_check"), 0);
  EXPECT_EQ(count("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
}

TEST_F(Migration, AThreadAndTheChainOfEventsGoOn) {
  const std::int64_t before = count("SELECT count(*) FROM messages");
  EXPECT_EQ(turn("old", {question, "a paddock*", "and cows?", "a pasture", "and pigs?"}, "a sty"),
            5);
  EXPECT_EQ(count("SELECT count(*) FROM messages"), before + 2);
  EXPECT_EQ(count("SELECT parent = 2 AND thread = 1 FROM turns WHERE number = 5"), 1);
  turn("old", {question, "a paddock", "*and cows?", "*a pasture", "and goats?"}, "a shed");
  EXPECT_EQ(count("SELECT parent = 2 AND new_messages = 1 FROM turns WHERE number = 6"), 1);
  EXPECT_EQ(turn("silent", {"at last"}, "r"), 1);

  int links = 0;
  std::string chain(32, '\0');
  ASSERT_TRUE(db->query(
      "SELECT seq, time, kind, salt, payload, chain FROM events WHERE sandbox = 'old' ORDER BY seq",
      {}, [&](const Row& row) {
        chain = sha256({chain,
                        fmt::format("old\n{}\n{}\n{}\n", row.number(0), row.number(1), row.text(2)),
                        sha256({row.text(3), row.text(4)})});
        if (chain == row.text(5)) ++links;
      }));
  EXPECT_EQ(links, 7);
}

TEST_F(Migration, OldTurnsAreCharged) {
  ASSERT_TRUE(price_old_charges(*db, [](Charge& charge) { charge.cost = charge.usage.tokens(); }));
  const Amount spent = sandbox_account(*db, "me", "old")->spent;
  EXPECT_EQ(spent.turns, 4);
  EXPECT_EQ(spent.cost, 4 * 357);
  EXPECT_EQ(list_turns(*db, "theirs", 0, 1)->at(0).cost, 357);
}

TEST_F(Migration, OldTurnsBecomeSearchableAndCanBeForgotten) {
  // A new turn meets an old message before that is in the index.
  turn("old", {question}, "a stable");
  EXPECT_TRUE(*index_waiting_turns(*db, words_of));
  EXPECT_FALSE(*index_waiting_turns(*db, words_of));
  EXPECT_THAT(find("horses"), ElementsAre("old 1"));
  EXPECT_THAT(find("pasture"), ElementsAre("old 2"));
  EXPECT_THAT(find("horses", "you"), ElementsAre("theirs 1"));
  EXPECT_EQ(*forget_history(*db, "old"), 5);
  EXPECT_FALSE(contains(*read_file(scratch.path("old"), 1U << 24U), "farewell"));
  EXPECT_EQ(turn("old", {"anew"}, "r"), 6);
}

}  // namespace
}  // namespace paddock::store
