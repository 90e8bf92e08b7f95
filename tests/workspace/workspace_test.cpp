#include "support/testing.h"
#include "workspace/git.h"
#include "workspace/patterns.h"

namespace paddock::workspace {
namespace {

bool matches(std::string_view pattern, const std::string& path) {
  return PathPattern(pattern, "/p").matches(path);
}

TEST(PathPattern, ReadsAsInGitignore) {
  EXPECT_TRUE(matches(".env", "/p/.env") && matches(".env", "/p/a/b/.env") &&
              matches("*.pem", "/p/a/é x.pem"));
  EXPECT_FALSE(matches(".env", "/p/.envrc") || matches(".env", "/other/.env") ||
               matches("./.env", "/p/a/.env"));
  EXPECT_TRUE(matches("a/*/c", "/p/a/b/c") && matches("a/**/c", "/p/a/c") &&
              matches("a/**/c", "/p/a/b/b/c"));
  EXPECT_FALSE(matches("a/*/c", "/p/a/b/b/c") || matches("a/c", "/p/x/a/c"));
  EXPECT_TRUE(matches("keys/", "/p/a/keys") && matches("keys/**", "/p/keys") &&
              matches("app/[id]", "/p/app/[id]"));
  EXPECT_TRUE(matches("/etc/*.key", "/etc/a.key") && matches("../q/x", "/q/x"));
}

Strings hazards_of(std::string_view config) {
  const Scratch scratch;
  for (const char* name : {".git/HEAD", ".git/objects/x", ".git/refs/x", ".git/hooks/a.sample"})
    scratch.write(name, "");
  scratch.write(".git/config", config);
  Strings reasons;
  for (const Hazard& hazard : hazards_in_git_folder(scratch.path(".git"), {scratch.path()}))
    reasons.push_back(hazard.why);
  return reasons;
}

TEST(GitConfig, WhatCloneWritesIsHarmless) {
  EXPECT_THAT(hazards_of("# note\n[core]\r\n\tbare = false\n\tworktree = ..\n[remote \"a "
                         "b\"]\n\turl = https://a.example/#x\n"),
              IsEmpty());
}

TEST(GitConfig, NoSpellingOfACommandPasses) {
  for (const char* config :
       {"[core]\nfsmonitor = x", "[CORE]\nFSMonitor=x", "[core] fsmonitor = x",
        "[core] fsmonitor = [x]", "[include]\npath = x", "[filter \"a\"]\nclean = x",
        "[alias]\nst = !x", "[core]\nworktree = /usr", "[remote \"a\"] uploadpack = \"]",
        "[core]\nbare = \\\n[user]\nname = x", "[filter.a]\nclean = x",
        "\xEF\xBB\xBF[core]\nfsmonitor = x"}) {
    EXPECT_THAT(hazards_of(config), Not(IsEmpty())) << config;
  }
}

}  // namespace
}  // namespace paddock::workspace
