#include "workspace/git_ignore.h"

#include "support/testing.h"
#include "workspace/coverage.h"

namespace paddock::workspace {
namespace {

TEST(IgnoreRules, AreReadAsGitReadsThem) {
  IgnoreRules rules;
  rules.add(
      "#note\n*.o\r\n!keep.o\n/top\nout/\ndoc/*.html  \na/**/z\nall/**\n\\#x\n[bc]d\nend\\ \n");
  for (const char* path :
       {"x.o", "s/x.o", "top", "doc/a.html", "a/z", "a/b/c/z", "all/x/y", "#x", "s/bd", "end "})
    EXPECT_EQ(rules.ignores(path, false), true) << path;
  for (const char* path : {"#note", "s/top", "out", "doc/s/a.html", "s/doc/a.html", "all", "[bc]d"})
    EXPECT_EQ(rules.ignores(path, false), std::nullopt) << path;
  EXPECT_EQ(rules.ignores("s/out", true), true);
  EXPECT_EQ(rules.ignores("s/keep.o", false), false);
}

TEST(GitIgnores, StopAtANestedRepositoryAndAtOneThatIgnoresTheWholeProject) {
  Scratch scratch;
  scratch.write("home/.git/info/exclude", "*.log\nprivate\nout\n");
  scratch.write("home/project/out/.gitignore", "!a\n");
  scratch.write("home/project/inner/.git/config", "[core]\n\texcludesFile = rules\n");
  scratch.write("home/project/inner/rules", "*.tmp\n");
  const auto ignores = [&](const std::string& project, const char* path, bool looks_above = true) {
    const std::string root = scratch.path("home/" + project);
    return GitIgnores(root, "", looks_above, read_from_disk).ignores(root + path, false);
  };
  EXPECT_TRUE(ignores("project", "/a.log"));
  EXPECT_TRUE(ignores("project", "/out/a"));
  EXPECT_TRUE(ignores("project", "/inner/a.tmp"));
  EXPECT_FALSE(ignores("project", "/inner/a.log"));
  EXPECT_FALSE(ignores("project", "/a.log", false));
  EXPECT_FALSE(ignores("private", "/a.log"));
}

TEST(Cutoff, LeavesOutTheLargestAndNoMoreThanItMust) {
  Cutoff cutoff = Cutoff::of({9, 4, 1, 4, 4}, 10);
  std::vector<std::int64_t> admitted;
  for (const std::int64_t size : {9, 4, 1, 4, 4}) {
    if (cutoff.admits(size)) admitted.push_back(size);
  }
  EXPECT_THAT(admitted, ElementsAre(4, 1, 4));
}

}  // namespace
}  // namespace paddock::workspace
