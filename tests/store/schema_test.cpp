#include <re2/re2.h>
#include <sqlite3.h>

#include "store/database.h"
#include "support/testing.h"

namespace paddock::store {
namespace {

// The statement of every table and index, without comments and with one kind of spacing.
Strings schema_of(Database& database) {
  Strings statements;
  const auto add = [&](const Row& row) {
    std::string sql = row.text(0);
    RE2::GlobalReplace(&sql, R"((?:--.*|\s)+)", " ");
    RE2::GlobalReplace(&sql, " ?([(),]) ?", R"(\1)");
    statements.push_back(sql);
  };
  EXPECT_EQ(
      why(database.query("SELECT ifnull(sql, name) FROM sqlite_schema ORDER BY name", {}, add)),
      "ok");
  return statements;
}

void make_as_released(const std::string& path, std::int64_t format, const std::string& rows = "") {
  const auto sql = read_file(fmt::format("tests/store/formats/{}.sql", format), 1U << 20U);
  ASSERT_EQ(why(sql), "ok");
  sqlite3* connection = nullptr;
  sqlite3_open(path.c_str(), &connection);
  EXPECT_EQ(sqlite3_exec(connection, (*sql + rows).c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(connection);
  sqlite3_close(connection);
}

// Today's own format is among them, so the schema cannot change without a migration.
TEST(DatabaseSchema, EachFormatIsMigratedToExactlyThatOfANewFile) {
  const Scratch scratch;
  const auto fresh = Database::open(scratch.path("new"));
  ASSERT_EQ(why(fresh), "ok");
  const std::int64_t today = (*fresh)->number("PRAGMA user_version")->value_or(0);
  EXPECT_EQ(today, std::ssize(list_folder("tests/store/formats")));
  const Strings expected = schema_of(**fresh);
  EXPECT_THAT(expected, testing::Contains("CREATE INDEX turns_by_reply ON turns(reply)"));

  for (std::int64_t format = 1; format <= today; ++format) {
    SCOPED_TRACE(fmt::format("from format {}", format));
    const std::string path = scratch.path(std::to_string(format));
    make_as_released(path, format);
    const auto migrated = Database::open(path);
    ASSERT_EQ(why(migrated), "ok");
    EXPECT_THAT(schema_of(**migrated), testing::ContainerEq(expected));
    EXPECT_EQ(*(*migrated)->number("PRAGMA user_version"), today);
  }
}

TEST(DatabaseSchema, AnOldChargeGetsTheProfileOfItsSandbox) {
  const Scratch scratch;
  const std::string path = scratch.path("old");
  make_as_released(path, 3, R"(
    INSERT INTO sandboxes (id, owner, name, project, settings, profile, seed, created_at)
    VALUES ('a', 'me', 'a', '/', '{"profile_name":"chat"}', '[]', x'', 0),
           ('b', 'me', 'b', '/', '{}', '[]', x'', 0), ('c', 'me', 'c', '/', '{', '[]', x'', 0);
    INSERT INTO charges SELECT NULL, column1, 'me', 0, 'call', NULL, 'm', 0, 0, 0, 0, 0, 0, 5, 1, 0
    FROM (VALUES ('a'), ('b'), ('c'), ('removed'));)");
  const auto migrated = Database::open(path);
  ASSERT_EQ(why(migrated), "ok");
  Strings profiles;
  const auto note = [&](const Row& row) { profiles.push_back(row.text(0)); };
  ASSERT_EQ(why((*migrated)->query("SELECT profile FROM charges ORDER BY sandbox", {}, note)),
            "ok");
  EXPECT_THAT(profiles, testing::ElementsAre("chat", "", "", ""));
}

}  // namespace
}  // namespace paddock::store
