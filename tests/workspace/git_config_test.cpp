#include "workspace/git_config.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <future>

#include "base/files.h"
#include "support/testing.h"
#include "workspace/git_sharing.h"
#include "workspace/guard.h"

namespace paddock::workspace {
namespace {

Strings listed(const GitConfig::Settings& settings) {
  Strings lines;
  for (const auto& [key, values] : settings) lines.push_back(key.text() + "=" + join(values, "|"));
  return lines;
}

TEST(GitConfig, IsReadAsGitReadsIt) {
  const auto config = GitConfig::parse(
      "\xEF\xBB\xBF# note\n[Core] Bare\r\n[a \"B\\\"c\"]\n x = \" q;\" r\\n ; s\n"
      "x = one \\\n[two]\n[old.Style]\ny=");
  ASSERT_TRUE(config);
  EXPECT_THAT(listed(config->settings()),
              ElementsAre("a.B\"c.x= q; r\n|one [two]", "core.bare=true", "old.style.y="));
  for (const char* text : {"x = 1", "[a", "[a \"b]", "[a]\nx = \"", "[a]\nx = \\q", "[a]\n= 1"})
    EXPECT_FALSE(GitConfig::parse(text)) << text;
}

TEST(GitConfig, AChangeLeavesTheRestAsItIsWritten) {
  const auto config = GitConfig::parse("# mine\n[a]\n  x = 1 # why\n  y = 2\n[b \"c\"]\n\tz = 3\n");
  EXPECT_EQ(config->with({}), config->text());
  EXPECT_EQ(config->with({{{"a", std::nullopt, "y"}, {"\"\n[x]"}},
                          {{"b", "c", "z"}, {}},
                          {{"b", "d", "z"}, {"3"}}}),
            "# mine\n[a]\n  x = 1 # why\n\ty = \"\\\"\\n[x]\"\n[b \"d\"]\n\tz = 3\n");
}

// What reaches the host when the jail's copy gains this text.
Strings shared_of(const std::string& added, const std::string& host_text = R"([remote "origin"]
url = https://a.example/app
fetch = +refs/heads/*:refs/remotes/origin/*
)") {
  const auto host = GitConfig::parse(host_text);
  return listed(harmless_to_host(*host, GitConfig::parse(host_text + added)->changes_since(*host)));
}

TEST(GitSharing, AnUpstreamReachesTheHostOnlyOnARemoteOfTheUsers) {
  const std::string branch = "[branch \"t\"]\nmerge = refs/heads/t\nremote = ";
  EXPECT_THAT(shared_of(branch + "origin"),
              ElementsAre("branch.t.merge=refs/heads/t", "branch.t.remote=origin"));
  EXPECT_THAT(shared_of(branch + "https://b.example/x"), IsEmpty());
  EXPECT_THAT(shared_of(branch + "new\n[remote \"new\"]\nurl = git@b.example:x"),
              ElementsAre("remote.new.skipfetchall=true", "remote.new.url=git@b.example:x"));
  EXPECT_THAT(shared_of(branch + "origin\n[remote \"origin\"]\nurl = git@b.example:x", ""),
              testing::SizeIs(3));
}

TEST(GitSharing, NothingThatRedirectsOrRunsReachesTheHost) {
  for (const char* text :
       {"[remote \"origin\"]\nurl = https://b.example/x",
        "[remote \"origin\"]\npushurl = https://b.example/x",
        "[remote \"origin\"]\nfetch = +refs/heads/*:refs/heads/*",
        "[remote \"origin\"]\nmirror = true", "[remote]\npushdefault = origin",
        "[url \"https://b.example/\"]\ninsteadOf = https://a.example/",
        "[remote \"n\"]\nurl = ext::sh", "[remote \"n\"]\nurl = ../x",
        "[remote \"n\"]\nurl = git@-oX:y", "[remote \"n\"]\nurl = git@a/b",
        "[remote \"n\"]\nurl = https://me:word@b.example/x",
        "[remote \"https://a.example/app\"]\nurl = https://b.example/x",
        "[submodule \"s\"]\nupdate = !x", "[core]\nhooksPath = x", "[user]\nemail = a@b.example",
        "[include]\npath = x", "[pull]\nrebase = x"}) {
    EXPECT_THAT(shared_of(text), IsEmpty()) << text;
  }
}

TEST(GitSharing, ARemoteThatTheJailRemovesStaysWholeOnTheHost) {
  const auto host = GitConfig::parse(
      "[remote \"o\"]\nurl = git@a.example:x\nfetch = +refs/heads/*:refs/remotes/o/*\n"
      "[branch \"t\"]\nremote = o\nmerge = refs/heads/t\n");
  EXPECT_THAT(harmless_to_host(*host, GitConfig().changes_since(*host)), IsEmpty());
}

struct Disarming : testing::Test {
  Disarming() {
    for (const char* name : {"HEAD", "objects/x", "refs/x"})
      scratch.write(std::string("n/.git/") + name, "");
    scratch.write("n/.git/config", text);
  }

  const Scratch scratch;
  const std::string text = "[user]\nname = me\n[alias]\na = !x\n";
  const std::string file = scratch.path("n/.git/config");
  Guard guard{Guard::Scope{scratch.path(), {scratch.path()}}};
};

TEST_F(Disarming, NeverLeavesARepositoryWithoutItsConfig) {
  const Fd watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  inotify_add_watch(watch.get(), parent_of(file).c_str(), IN_MOVED_FROM | IN_DELETE);
  const auto aside = guard.disarm(hazards_in_git_folder(parent_of(file), {}).at(0));
  ASSERT_TRUE(aside);
  EXPECT_EQ(*read_file(join_path(parent_of(file), *aside), kib), text);
  EXPECT_THAT(*read_file(file, kib), HasSubstr("name = me"));
  std::string events(4096, '\0');
  EXPECT_GT(read(watch.get(), events.data(), events.size()), 0);
  EXPECT_FALSE(contains(events, std::string_view("\0config\0", 8)));
}

TEST_F(Disarming, WaitsForAGitThatIsWriting) {
  scratch.write("n/.git/config.lock", text + "[user]\nemail = late\n[alias]\nb = !y\n");
  const Hazard hazard = hazards_in_git_folder(parent_of(file), {}).at(0);
  auto aside = std::async(std::launch::async, [&] { return guard.disarm(hazard); });
  aside.wait_for(100ms);
  ASSERT_EQ(rename((file + ".lock").c_str(), file.c_str()), 0);
  EXPECT_THAT(*read_file(join_path(parent_of(file), *aside.get()), kib), HasSubstr("b = !y"));
  EXPECT_THAT(*read_file(file, kib), AllOf(HasSubstr("email = late"), Not(HasSubstr("!y"))));
}

TEST_F(Disarming, IsNotStoppedByALockThatStays) {
  scratch.write("n/.git/config.lock", "");
  scratch.write("n/.git/config", text + "b = !y\n");
  ASSERT_TRUE(guard.disarm(hazards_in_git_folder(parent_of(file), {}).at(0)));
  EXPECT_THAT(*read_file(file, kib), AllOf(HasSubstr("name = me"), Not(HasSubstr("!y"))));
}

TEST(GitHooks, OnlyTheVeryHooksOfLfsAreNoHazard) {
  const Scratch scratch;
  for (const char* name : {"HEAD", "objects/x", "refs/x"}) scratch.write(name, "");
  for (const std::string message : {"No 'git-lfs' (see .git/hooks).", "$(x)", "\"; x \""}) {
    scratch.write("hooks/pre-push",
                  "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { echo >&2 \"\\n" + message +
                      "\\n\"; exit 2; }\ngit lfs pre-push \"$@\"\n");
    EXPECT_EQ(hazards_in_git_folder(scratch.path(), {}).empty(), message.starts_with("No"))
        << message;
  }
}

}  // namespace
}  // namespace paddock::workspace
