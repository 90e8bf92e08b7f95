#include "policy/command_line.h"

#include <gtest/gtest.h>

namespace paddock::policy {
namespace {

TEST(CommandLine, IsTheSameHoweverTheCommandIsGiven) {
  for (const Strings& arguments : std::vector<Strings>{
           {"git", "push", "origin/main"},
           {"sh", "-c", "git push origin/main"},
           {"/bin/bash", "-l", "-c", "git push origin/main"},
           {"/usr/bin/bash", "-lc", "git push origin/main"},
           {"bash", "--rcfile", "file", "-eo", "pipefail", "-c", "--", "git push origin/main"}}) {
    EXPECT_EQ(command_line(arguments), "git push origin/main") << join(arguments, " ");
  }
}

TEST(CommandLine, HidesNoWord) {
  EXPECT_EQ(command_line({"echo", "a b", ""}), "echo 'a b' ''");
  EXPECT_EQ(command_line({"sh", "-c", "$0 $1", "git", "push"}), "$0 $1 git push");
  EXPECT_EQ(command_line({"./bash", "-c", "ls"}), "./bash -c ls");
  EXPECT_EQ(command_line({"sh", "script", "-c", "ls"}), "sh script -c ls");
  EXPECT_EQ(command_line({"sh", "-c"}), "sh -c");
  EXPECT_EQ(command_line({}), "");
}

TEST(CommandLine, KnowsAShellThatReadsItsCommands) {
  EXPECT_TRUE(reads_commands({"sh"}));
  EXPECT_TRUE(reads_commands({"/bin/bash", "-i", "-l"}));
  EXPECT_TRUE(reads_commands({"bash", "-s", "argument"}));
  EXPECT_TRUE(reads_commands({"/bin/bash", "-l", "-c", "sh"}));
  EXPECT_TRUE(reads_commands({"/bin/bash", "-l", "-c", " exec  bash -i\n"}));
  EXPECT_FALSE(reads_commands({"bash", "-c", "bash -i;reboot"}));
  EXPECT_FALSE(reads_commands({"bash", "-c", "bash script"}));
  EXPECT_FALSE(reads_commands({"bash", "-c", "exec"}));
  EXPECT_FALSE(reads_commands({"bash", "-c", " "}));
  EXPECT_FALSE(reads_commands({"bash", "script"}));
  EXPECT_FALSE(reads_commands({"bash", "-c", "cat"}));
  EXPECT_FALSE(reads_commands({"cat"}));
  EXPECT_FALSE(reads_commands({}));
}

}  // namespace
}  // namespace paddock::policy
