#include "workspace/content.h"

#include <fcntl.h>

#include <filesystem>
#include <random>

#include "base/crypto.h"
#include "base/fd.h"
#include "support/testing.h"
#include "workspace/capture.h"
#include "workspace/objects/connection.h"
#include "workspace/objects/frames.h"

namespace paddock::workspace {
namespace {

class Content : public testing::Test {
 protected:
  std::string noise(size_t size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(dice());
    return bytes;
  }

  Hash take(const std::string& bytes) {
    scratch.write("project/file", bytes);
    const ContentStore::Lease lease = content->lease();
    return capturer->capture(nullptr)->tree;
  }

  std::string bytes_in(const Hash& tree) const {
    std::string bytes;
    const auto entries = read_folder(*content, tree);
    if (!entries) return why(entries);
    const Status read = read_bytes(*content, entries->at(0).node, [&](std::string_view piece) {
      bytes += piece;
      return done;
    });
    return read ? bytes : why(read);
  }

  std::int64_t ask(const char* sql) const {
    Connection database;
    EXPECT_TRUE(database.open(folder + "/objects.db"));
    return *database.number(sql);
  }

  size_t stored() const {
    size_t bytes = ask("SELECT sum(length(data)) FROM objects");
    for (const auto& file : std::filesystem::directory_iterator(folder + "/large"))
      bytes += file.file_size();
    return bytes;
  }

  Result<std::int64_t> keep_only(Strings trees) {
    return content->collect([&]() -> Result<Strings> { return trees; });
  }

  void start_afresh() {
    capturer.emplace(content, Scope{scratch.path("project")}, scratch.path("cache"));
  }
  void SetUp() override { start_afresh(); }

  std::mt19937 dice{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same bytes every time
  Scratch scratch;
  std::string folder = scratch.path("store");
  std::shared_ptr<ContentStore> content = *ContentStore::open(folder);
  std::optional<Capturer> capturer;
};

TEST_F(Content, GrowsByWhatIsChangedInsertedOrAppended) {
  std::string bytes = noise((2 * chunk_bytes) + 5000);
  StringMap versions{{take(bytes), sha256({bytes})}};
  const size_t first = stored();
  for (int turn = 0; turn < 21; ++turn) {
    const size_t at = turn % 3 == 2 ? bytes.size() : dice() % chunk_bytes;
    bytes.replace(at, turn % 3 == 0 ? 500 : 0, noise(500));
    versions[take(bytes)] = sha256({bytes});
  }
  EXPECT_LT(stored() - first, 100 * kib);
  for (const auto& [tree, hash] : versions) EXPECT_EQ(sha256({bytes_in(tree)}), hash);
}

TEST_F(Content, OfALongFileIsPresumedOnlyUntilItsStartCanBeRead) {
  std::string bytes = std::string(4 * chunk_bytes, 'x') + "a line";
  const std::string path = scratch.path("project/file");
  const auto presume = [&] {
    EXPECT_TRUE(write_existing(path, bytes));
    capturer->let_presume(true);
    Capture capture = *capturer->capture(nullptr);
    capturer->let_presume(false);
    return capture;
  };
  take(bytes);
  bytes += std::string(chunk_bytes, 'y');
  const Capture appended = presume();
  EXPECT_TRUE(appended.presumed.at(0).holds());
  EXPECT_TRUE(bytes_in(appended.tree) == bytes);

  bytes[2 * chunk_bytes] = '!';
  bytes += "another line";
  EXPECT_FALSE(presume().presumed.at(0).holds());
  EXPECT_TRUE(bytes_in(capturer->capture(nullptr)->tree) == bytes);
}

TEST_F(Content, KeepsChainsOfDifferencesShort) {
  std::string bytes = noise(20000);
  for (int turn = 0; turn < 50; ++turn) take(bytes += noise(10));
  EXPECT_EQ(ask("WITH RECURSIVE chain (hash, links) AS (SELECT hash, 1 FROM objects UNION SELECT"
                " d.hash, links + 1 FROM differences d JOIN chain c ON d.base = c.hash)"
                " SELECT max(links) FROM chain"),
            16);
}

TEST_F(Content, OfALargeFolderGrowsByTheEntryThatChanged) {
  for (int file = 0; file < 500; ++file)
    scratch.write(fmt::format("project/{}", file), std::to_string(file));
  take("one");
  const size_t first = stored();
  take("two");
  EXPECT_LT(stored() - first, kib);
}

TEST_F(Content, ThatIsCollectedDoesNotStayAsTheBaseOfAnother) {
  for (const size_t size : {size_t{20000}, chunk_bytes / 2}) {
    const std::string rest = noise(size);
    const std::string secret = noise(40);
    take(secret + rest);
    const Hash later = take(rest);
    ASSERT_EQ(ask("SELECT count(*) FROM differences"), 1);
    ASSERT_EQ(why(keep_only({later})), "ok");
    ASSERT_EQ(why(content->rewrite(INT64_MAX)), "ok");
    EXPECT_TRUE(bytes_in(later) == rest);
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
      if (!file.is_regular_file()) continue;
      EXPECT_EQ(read_file(file.path(), 16 * mib)->find(secret), std::string::npos) << file;
    }
  }
}

TEST_F(Content, StaysSmallWhenVersionsBetweenOthersAreCollected) {
  std::string bytes = noise(100000);
  Strings kept;
  for (int turn = 0; turn < 11; ++turn) {
    const Hash tree = take(bytes += noise(100));
    if (turn % 2 == 0) kept.push_back(tree);
  }
  EXPECT_GT(*keep_only(kept), 0);
  EXPECT_LT(stored(), 110000U);
  EXPECT_TRUE(bytes_in(kept.back()) == bytes);
}

TEST_F(Content, IsCollectedThoughSomeLeaseIsAlwaysHeld) {
  const Hash garbage = *content->put("garbage");
  const Hash wanted = *content->put("wanted again");
  ContentStore::Lease lease = content->lease();
  EXPECT_EQ(keep_only({}).error().kind, Fault::Conflict);
  lease = content->lease();
  const Hash fresh = *content->put("fresh");
  ASSERT_TRUE(content->put("wanted again"));
  EXPECT_GT(*keep_only({}), 0);
  EXPECT_FALSE(*content->has(garbage));
  EXPECT_TRUE(*content->has(wanted));
  EXPECT_TRUE(*content->has(fresh));
}

TEST_F(Content, ThatACacheNamesIsWholeThoughACollectionHasBegun) {
  const std::string bytes(9 * mib, 'x');
  take(bytes);
  start_afresh();
  ContentStore::Lease lease = content->lease();
  ASSERT_FALSE(keep_only({}));
  lease = content->lease();
  const Hash tree = capturer->capture(nullptr)->tree;
  capturer.reset();
  ASSERT_EQ(why(keep_only({})), "ok");
  EXPECT_TRUE(bytes_in(tree) == bytes);
}

TEST_F(Content, ThatIsMissingIsNamedAndStopsNoCollection) {
  const std::string bytes = noise(chunk_bytes);
  const Hash broken = take(bytes);
  const Hash garbage = take("garbage");
  capturer.reset();
  ASSERT_TRUE(remove_tree(folder + "/large/" + hex(sha256({bytes}))));
  EXPECT_THAT(bytes_in(broken), HasSubstr("are lost"));
  EXPECT_GT(*keep_only({sha256({"no such tree"}), broken}), 0);
  EXPECT_FALSE(*content->has(garbage));
  ASSERT_TRUE(content->put(bytes));
  EXPECT_TRUE(bytes_in(broken) == bytes);
}

TEST_F(Content, LeftByACrashIsCollected) {
  scratch.write("store/large/" + hex(sha256({"never committed"})), "frame");
  scratch.write("store/drafts/1", "half a frame");
  capturer.reset();
  content.reset();
  content = *ContentStore::open(folder);
  ASSERT_EQ(why(keep_only({})), "ok");
  EXPECT_THAT(list_folder(folder + "/large"), ElementsAre());
  EXPECT_THAT(list_folder(folder + "/drafts"), ElementsAre());
}

TEST_F(Content, IsNotCalledSafeOnceItsFolderIsGone) {
  EXPECT_EQ(why(content->flush()), "ok");
  ASSERT_TRUE(remove_tree(folder));
  ASSERT_TRUE(content->put("x"));
  EXPECT_THAT(why(content->flush()), HasSubstr("deleted"));
}

TEST_F(Content, OfFormat1OpensWithoutBeingRewritten) {
  const std::string bytes = noise(chunk_bytes);
  const Hash hash = sha256({bytes});
  folder = scratch.path("old");
  scratch.write("old/objects.db", "");
  Connection old;
  ASSERT_TRUE(old.open(folder + "/objects.db"));
  ASSERT_TRUE(old.run_script(
      "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA user_version = 1;"
      "CREATE TABLE objects (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL) STRICT"));
  ASSERT_TRUE(old.run("INSERT INTO objects VALUES (?, ?)", {hash, *pack_frame(bytes)}));
  old.close();

  content = *ContentStore::open(folder);
  EXPECT_LT(std::filesystem::file_size(folder + "/objects.db-wal"), 64 * kib);
  EXPECT_EQ(ask("PRAGMA user_version"), 2);
  EXPECT_TRUE(*content->get(hash) == bytes);
  EXPECT_TRUE(*content->get(*content->put(bytes + "more", hash)) == bytes + "more");
  EXPECT_GT(*keep_only({}), 1000000);
  EXPECT_LT(std::filesystem::file_size(folder + "/objects.db"), 64 * kib);
}

}  // namespace
}  // namespace paddock::workspace
