#include "store/verify.h"

#include "contract/events/daemon.h"
#include "contract/events/network.h"
#include "store/output.h"
#include "store/retention.h"
#include "store/sinks.h"
#include "store/stored.h"
#include "store/timeline.h"
#include "store/tombstones.h"

namespace paddock::store {
namespace {

// The timeline of "a": 1 sandbox.created, 2 output, 3 and 4 llm.turn, 5 net.request.
class Verify : public History {
 protected:
  Verify() {
    EXPECT_EQ(why(record_output(*db, "a", {{{1, 1, "hello"}}})), "ok");
    turn("a", {"question"}, "answer");
    turn("a", {"question", "answer", "more"}, "enough");
    EXPECT_EQ(why(append_event(*db, "a", events::net_request({{.host = "h"}}))), "ok");
  }

  // "SANDBOX EVENT PROBLEM" for each finding, or else the error.
  std::string findings() {
    const auto report = verify_timelines(scratch.path("db"), wanted);
    if (!report) return report.error().message;
    Strings found;
    for (const contract::Finding& each : report->findings) {
      found.push_back(fmt::format("{} {} {}", each.sandbox, each.event, each.problem));
    }
    return join(found, ", ");
  }

  Verification wanted;
};

struct Tampering {
  const char* sql;
  const char* found;
};
std::ostream& operator<<(std::ostream& stream, const Tampering& tampering) {
  return stream << replace_all(replace_all(tampering.found, ", ", "_"), " ", "_");
}
class Tampered : public Verify, public testing::WithParamInterface<Tampering> {};

TEST_P(Tampered, IsFound) {
  wanted.heads.signed_ones = *current_heads(*db, {});
  ASSERT_EQ(findings(), "");
  ASSERT_EQ(why(db->script(GetParam().sql)), "ok");
  EXPECT_EQ(findings(), GetParam().found);
}

INSTANTIATE_TEST_SUITE_P(
    Each, Tampered,
    testing::Values(
        Tampering{"UPDATE events SET payload = '{}' WHERE seq = 5", "a 5 edited"},
        Tampering{
            "UPDATE events SET salt = CAST(salt || '{' AS BLOB), payload = substr(payload, 2) "
            "WHERE seq = 2",
            "a 2 edited"},
        Tampering{"UPDATE events SET kind = 'net.refused' WHERE seq = 5", "a 5 broken_chain"},
        Tampering{"UPDATE events SET time = time + 1 WHERE seq = 2", "a 2 broken_chain"},
        Tampering{"UPDATE events SET id = 99 WHERE seq = 2", "a 3 reordered"},
        Tampering{"UPDATE events SET seq = 0 WHERE seq = 2", "a 0 inserted, a 2 removed"},
        Tampering{"DELETE FROM events WHERE sandbox = 'a' AND seq = 1", "a 1 removed"},
        Tampering{"DELETE FROM events WHERE seq = 5", "a 5 cut"},
        Tampering{"DELETE FROM events WHERE sandbox = 'b'; DELETE FROM sandboxes WHERE id = 'b';"
                  "DELETE FROM timelines WHERE sandbox = 'b'",
                  "b 1 timeline_removed"},
        Tampering{"DELETE FROM sandboxes WHERE id = 'b'", "b 1 sandbox_missing"},
        Tampering{"UPDATE events SET salt = NULL, payload = NULL WHERE seq = 2", "a 2 dropped"},
        Tampering{"DELETE FROM turns WHERE number = 2", "a 4 turn_removed"},
        Tampering{"UPDATE turns SET envelope = details_blob WHERE number = 1", "a 3 turn_edited"},
        Tampering{"UPDATE turns SET messages_at = 0", "a 3 turn_edited, a 4 turn_edited"},
        Tampering{"UPDATE turns SET reply = request WHERE number = 2", "a 4 turn_edited"},
        Tampering{"UPDATE turns SET request = 1, output_tokens = 1 WHERE number = 1",
                  "a 3 turn_edited"},
        Tampering{"UPDATE turns SET number = 3 WHERE number = 2",
                  "a 5 turn_unrecorded, a 4 turn_removed"},
        Tampering{"UPDATE messages SET body = (SELECT body FROM messages WHERE id = 2) "
                  "WHERE id IN (1, 3)",
                  "a 3 turn_edited, a 4 turn_edited"}));

TEST_F(Verify, EachWayOfDroppingAccountsOnlyForItsOwn) {
  ASSERT_EQ(why(forget_history(*db, "a")), "ok");
  EXPECT_EQ(count("SELECT sum(seq) FROM events WHERE payload IS NULL"), 2);
  EXPECT_EQ(findings(), "");
  ASSERT_EQ(why(db->script("UPDATE events SET payload = NULL WHERE seq = 5")), "ok");
  EXPECT_EQ(findings(), "a 5 dropped");
}

TEST_F(Verify, OldPayloadsGoAndTurnsStayVerifiable) {
  EXPECT_FALSE(*expire_payloads(*db, 1));
  for (int round = 0; round < 5; ++round) ASSERT_EQ(why(expire_payloads(*db, INT64_MAX)), "ok");
  EXPECT_FALSE(*expire_payloads(*db, INT64_MAX));
  EXPECT_EQ(count("SELECT count(payload) FROM events WHERE sandbox = 'a'"), 3);
  EXPECT_EQ(findings(), "");
  ASSERT_EQ(why(record_output(*db, "a", {{{1, 1, "later"}}})), "ok");
  ASSERT_EQ(why(db->script("UPDATE events SET payload = NULL WHERE seq = 7")), "ok");
  EXPECT_EQ(findings(), "a 7 dropped");
}

TEST_F(Verify, OutputWithoutATurnExpiresToo) {
  ASSERT_EQ(why(record_output(*db, "b", {{{1, 1, "words"}}})), "ok");
  EXPECT_EQ(list_expired(*db, 1)->size(), 0);
  EXPECT_EQ(list_expired(*db, INT64_MAX)->size(), 2);
  ASSERT_EQ(why(expire_history(*db, {"a", "b"})), "ok");
  EXPECT_EQ(count("SELECT count(payload) FROM events WHERE kind = 'output'"), 0);
  EXPECT_EQ(findings(), "");
}

TEST_F(Verify, ACallerSeesOnlyItsOwn) {
  ASSERT_EQ(why(drop_sandbox(*db, "c")), "ok");
  wanted.heads.signed_ones = *current_heads(*db, {});
  EXPECT_EQ(current_heads(*db, "you")->size(), 1);
  ASSERT_EQ(why(db->script("UPDATE events SET time = 0 WHERE seq = 2")), "ok");
  wanted.owner = "me";
  EXPECT_EQ(findings(), "a 2 broken_chain");
  wanted.owner = "you";
  EXPECT_EQ(findings(), "c 2 broken_chain");
  wanted.sandbox = "a";
  EXPECT_THAT(findings(), testing::StartsWith("no sandbox is called"));
}

TEST_F(Verify, TheDaemonsTimelineIsSignedShippedAndCheckedAndIsNoCallers) {
  ASSERT_EQ(why(register_sinks(*db, {"sink"})), "ok");
  ASSERT_EQ(why(append_event(*db, daemon_timeline, events::reload_failed({"first"}))), "ok");
  ASSERT_EQ(why(append_event(*db, daemon_timeline, events::reload_failed({"second"}))), "ok");
  EXPECT_EQ(next_events(*db, "sink")->lines.back().sandbox, "@daemon");
  wanted.heads.signed_ones = next_heads(*db, "heads")->heads;
  EXPECT_EQ(findings(), "");
  ASSERT_EQ(why(db->script("DELETE FROM events WHERE sandbox = '@daemon' AND seq = 2")), "ok");
  EXPECT_EQ(findings(), "@daemon 2 cut");
  wanted.owner = "me";
  EXPECT_EQ(findings(), "");
}

TEST_F(Verify, TheDaemonsPayloadsExpireToo) {
  ASSERT_EQ(why(append_event(*db, daemon_timeline, events::reload_failed({"old"}))), "ok");
  ASSERT_EQ(why(expire_payloads(*db, INT64_MAX)), "ok");
  EXPECT_EQ(count("SELECT count(payload) FROM events WHERE kind = 'reload.failed'"), 0);
  EXPECT_EQ(findings(), "");
}

TEST_F(Verify, AFileOfVersionTwoIsReadAsItIs) {
  ASSERT_EQ(why(drop_sandbox(*db, "c")), "ok");
  const Strings released{"sandboxes",     "events",  "names",     "blobs",
                         "messages",      "turns",   "histories", "unindexed",
                         "conversations", "replies", "charges",   "spending"};
  Strings tables;
  ASSERT_TRUE(
      db->query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'search%' "
                "AND name NOT LIKE 'sqlite%'",
                {}, [&](const Row& row) { tables.push_back(row.text(0)); }));
  for (const std::string& table : tables) {
    if (!contains(released, table)) ignore(db->script("DROP TABLE " + table));
  }
  ASSERT_EQ(why(db->script("CREATE VIRTUAL TABLE search USING fts5 (text, content = '');"
                           "CREATE VIRTUAL TABLE search_words USING fts5vocab (search, instance);"
                           "CREATE TABLE plain AS SELECT * FROM charges; DROP TABLE charges;"
                           "ALTER TABLE plain RENAME TO charges;"
                           "ALTER TABLE charges DROP COLUMN profile;"
                           "ALTER TABLE charges DROP COLUMN origin;"
                           "ALTER TABLE charges DROP COLUMN requester;"
                           "DROP INDEX sandboxes_by_age; DROP INDEX sandboxes_by_state;"
                           "DROP INDEX sandboxes_by_deadline;"
                           "ALTER TABLE sandboxes DROP COLUMN deadline;"
                           "ALTER TABLE replies DROP COLUMN judged; PRAGMA user_version = 2")),
            "ok");
  EXPECT_EQ(findings(), "");
  ASSERT_EQ(why(db->script("UPDATE events SET time = 0 WHERE sandbox = 'c' AND seq = 1")), "ok");
  EXPECT_EQ(findings(), "c 1 broken_chain");
  EXPECT_EQ(count("PRAGMA user_version"), 2);
}

}  // namespace
}  // namespace paddock::store
