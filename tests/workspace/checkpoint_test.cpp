#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <random>
#include <thread>

#include "base/crypto.h"
#include "base/fd.h"
#include "support/testing.h"
#include "workspace/capture.h"
#include "workspace/restore.h"

namespace paddock::workspace {
namespace {

// Makes a tree, and says what it made: path -> mode and content.
class Generator {
 public:
  explicit Generator(unsigned seed) : dice_(seed) {}

  StringMap make(const std::string& root) {
    mkdir(root.c_str(), 0700);
    fill(root, "", 0);
    return made_;
  }

 private:
  void fill(const std::string& root, const std::string& prefix, int depth) {
    // Few names, so that two trees have different things under the same ones.
    const Strings names{"a",         "b",        ".git",    "-rf",
                        "new\nline", "\xff\xfe", "ü *?[\\", std::string(255, 'n')};
    const std::vector<mode_t> modes{0644, 0755, 0, 0400, 0111, 0500, 01777};
    const std::vector<size_t> sizes{0,   1,   300,  300,         300,
                                    300, 300, 5000, chunk_bytes, (2 * chunk_bytes) + 1};
    for (const std::string& name : names) {
      const std::string path = join_path(root, prefix + name);
      const mode_t mode = modes[dice_() % modes.size()];
      const unsigned kind = dice_() % 6;
      if (kind == 0 && depth < 3) {
        mkdir(path.c_str(), 0700);
        if (dice_() % 4 != 0) fill(root, prefix + name + "/", depth + 1);
        made_[prefix + name] = fmt::format("folder {:o}", mode);
        chmod(path.c_str(), mode);
      } else if (kind == 1) {
        const std::string target = Strings{"..", "a", "/nowhere", "../../outside"}[dice_() % 4];
        ASSERT_EQ(symlink(target.c_str(), path.c_str()), 0);
        made_[prefix + name] = "link " + target;
      } else if (kind == 2) {
        const std::string bytes(sizes[dice_() % sizes.size()], static_cast<char>(dice_() % 3));
        ASSERT_TRUE(write_all(open_file(path, O_WRONLY | O_CREAT, 0600)->get(), bytes));
        made_[prefix + name] = fmt::format("file {:o} {}", mode, hex(sha256({bytes})));
        chmod(path.c_str(), mode);
      }
    }
  }

  std::mt19937 dice_;
  StringMap made_;
};

// The same description, of what is on the disk. It opens every mode up as it goes.
void describe(const std::string& root, const std::string& prefix, StringMap& found) {
  for (const std::string& name : list_folder(join_path(root, prefix))) {
    const std::string path = join_path(root, prefix + name);
    struct stat info{};
    lstat(path.c_str(), &info);
    if (S_ISLNK(info.st_mode)) {
      found[prefix + name] = "link " + read_link(path).value_or("");
      continue;
    }
    chmod(path.c_str(), 0700);
    if (S_ISDIR(info.st_mode)) describe(root, prefix + name + "/", found);
    found[prefix + name] = S_ISDIR(info.st_mode)
                               ? fmt::format("folder {:o}", info.st_mode & 07777)
                               : fmt::format("file {:o} {}", info.st_mode & 07777,
                                             hex(sha256({*read_file(path, 8 * mib)})));
  }
}

StringMap on_disk(const std::string& root) {
  StringMap found;
  describe(root, "", found);
  return found;
}

Hash tree_of(const std::shared_ptr<ContentStore>& content, const std::string& root) {
  return Capturer(content, {root}, "").capture(nullptr)->tree;
}

void restore_generated_trees() {
  const Scratch scratch;
  const auto content = *ContentStore::open(scratch.path("store"));
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const std::string base = scratch.path(std::to_string(seed));
    const StringMap wanted = Generator(seed).make(base + "-source");
    Generator(seed + 1000).make(base + "-other");
    const Hash tree = tree_of(content, base + "-source");
    Capturer again(content, {base + "-other"}, "");
    ASSERT_EQ(why(restore(*content, base + "-fresh", "", tree)), "ok");
    ASSERT_EQ(why(restore(*content, base + "-other", again.capture(nullptr)->tree, tree)), "ok");
    EXPECT_EQ(again.capture(nullptr)->tree, tree);
    for (const char* which : {"-source", "-fresh", "-other"})
      ASSERT_EQ(on_disk(base + which), wanted) << which;
  }
}

TEST(Checkpoint, OfAnyGeneratedTreeRestoresToThatTree) {
  restore_generated_trees();
}

TEST(Checkpoint, OfAnyGeneratedTreeRestoresWithoutRootToo) {
  const pid_t child = fork();
  if (child == 0) {
    if (geteuid() == 0 &&
        (setgid(4242) != 0 || setuid(4242) != 0 || prctl(PR_SET_DUMPABLE, 1) != 0))
      _exit(2);
    restore_generated_trees();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

class Captures : public testing::Test {
 protected:
  Strings paths_in(const Hash& tree) const {
    Strings paths;
    for (const Change& change : std::vector(*compare(*content, "", tree)))
      paths.push_back(change.path);
    return paths;
  }

  Scratch scratch;
  std::string root = scratch.path("project");
  std::shared_ptr<ContentStore> content = *ContentStore::open(scratch.path("store"));
};

TEST_F(Captures, SeeAChangeThatKeepsSizeAndTimeAndReadNothingElse) {
  scratch.write("project/big", std::string(9 * mib, 'x'));
  const std::string file = scratch.write("project/deep/a", "one");
  struct stat info{};
  stat(file.c_str(), &info);
  const Hash first = Capturer(content, {root}, scratch.path("cache")).capture(nullptr)->tree;
  ASSERT_TRUE(write_existing(file, "two"));
  const std::array times{info.st_atim, info.st_mtim};
  utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
  std::set<std::int64_t> read;
  const Hash second = Capturer(content, {root}, scratch.path("cache"))
                          .capture([&](std::int64_t files, std::int64_t) {
                            read.insert(files);
                            return true;
                          })
                          ->tree;
  EXPECT_EQ(compare(*content, first, second)->at(0).path, "deep/a");
  EXPECT_THAT(read, ElementsAre(2));
}

TEST_F(Captures, KnowWhenTheyWereDisturbed) {
  scratch.write("project/a", "1");
  Capturer capturer(content, {root}, "");
  const auto meddle = [&](std::int64_t, std::int64_t) {
    return !scratch.write("project/a", random_bytes(4)).empty();
  };
  EXPECT_TRUE(capturer.capture(meddle)->disturbed);
  EXPECT_FALSE(capturer.capture(nullptr)->disturbed);
}

TEST_F(Captures, LeaveOutWhatAHiddenLinkLeadsToAndSpecialFiles) {
  scratch.write("project/conf/real", "secret");
  scratch.write("project/.git/refs/logs/x", "kept");
  scratch.write("project/logs/x", "left");
  ASSERT_EQ(mkfifo((root + "/pipe").c_str(), 0600), 0);
  Capturer capturer(content, {root, {"logs/"}, {".env"}}, "");
  EXPECT_THAT(paths_in(capturer.capture(nullptr)->tree), testing::Contains("conf/real"));
  ASSERT_EQ(symlink("conf/real", (root + "/.env").c_str()), 0);
  EXPECT_THAT(paths_in(capturer.capture(nullptr)->tree),
              ElementsAre(".git", ".git/refs", ".git/refs/logs", ".git/refs/logs/x", "conf"));
}

TEST_F(Captures, ReachBeyondTheLongestPath) {
  ASSERT_TRUE(make_private_folders(root));
  Fd folder = std::move(*open_file(root, O_PATH));
  const std::string name(200, 'd');
  for (int depth = 0; depth < 30; ++depth) {
    mkdirat(folder.get(), name.c_str(), 0700);
    folder = std::move(*open_without_links(folder.get(), name, O_PATH));
  }
  const Hash tree = tree_of(content, root);
  ASSERT_EQ(why(restore(*content, scratch.path("copy"), "", tree)), "ok");
  EXPECT_EQ(paths_in(tree_of(content, scratch.path("copy"))).size(), 30U);
}

TEST_F(Captures, AreNotWrittenThroughALinkOrOutOfTheTree) {
  scratch.write("project/real/keep", "");
  scratch.write("outside/keep", "");
  ASSERT_EQ(symlink("../outside", (root + "/link").c_str()), 0);
  const Node file{Node::Type::File, 04755, 1, *content->put("x")};
  const auto write = [&](const char* path) {
    return why(write_changes(root, {{path, {}, file}}, fetch_from(*content)));
  };
  EXPECT_EQ(write("real/new"), "ok");
  EXPECT_THAT(write("link/new"), HasSubstr("no link"));
  EXPECT_THAT(write("../outside/new"), HasSubstr("no path"));
  EXPECT_EQ(why(write_changes(root, {{"link/keep", file, {}}}, nullptr)), "ok");
  EXPECT_THAT(list_folder(scratch.path("outside")), ElementsAre("keep"));
  EXPECT_THAT(on_disk(root)["real/new"], testing::StartsWith("file 755"));
  EXPECT_THAT(why(read_folder(*content, *write_folder(*content, {{"..", file}}))),
              HasSubstr("damaged"));
}

TEST_F(Captures, LoseNothingToACollectionThatRunsBesideThem) {
  std::mutex mutex;
  Strings roots;
  std::atomic<bool> ended = false;
  const auto collect = [&] {
    return content->collect([&]() -> Result<Strings> {
      const std::lock_guard lock(mutex);
      return roots;
    });
  };
  std::thread collector([&] {
    for (int round = 0; round < 1'000'000 && !ended; ++round) ignore(collect());
  });
  auto capturer = std::make_unique<Capturer>(content, Scope{root}, "");
  for (int round = 0; round < 90; ++round) {
    scratch.write(fmt::format("project/{}/f", round % 7), std::to_string(round % 11));
    const ContentStore::Lease lease = content->lease();
    const Hash tree = capturer->capture(nullptr)->tree;
    const std::lock_guard lock(mutex);
    if (round % 3 == 0) roots.push_back(tree);
  }
  ended = true;
  collector.join();
  capturer.reset();
  EXPECT_EQ(why(collect()), "ok");
  std::set<Hash> seen;
  for (const Hash& tree : roots)
    EXPECT_EQ(why(visit_objects(*content, tree, seen, [](const Hash&) { return done; })), "ok");
  const Hash last = std::exchange(roots, {}).back();
  EXPECT_GT(*collect(), 0);
  EXPECT_FALSE(*content->has(last));
}

}  // namespace
}  // namespace paddock::workspace
