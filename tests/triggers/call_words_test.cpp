#include "triggers/call_words.h"

#include <gtest/gtest.h>

namespace paddock::triggers {
namespace {

std::string words_of(const char* tool, const std::string& arguments, const char* why = "") {
  return words_for({.tool = tool, .arguments = shorten(arguments, 300), .why = why},
                   policy::with_shipped_tools({}));
}

TEST(CallWords, AKnownToolReadsAsWhatItDoes) {
  EXPECT_EQ(words_of("Bash", R"({"command": "make\ntest", "timeout": 5})"), "Running make test");
  EXPECT_EQ(words_of("shell", R"({"command": ["ls", "-l"]})"), "Running ls -l");
  EXPECT_EQ(words_of("read", R"({"filePath": "a.c"})"), "Reading a.c");
  EXPECT_EQ(words_of("exec", R"(await tools.exec_command({cmd: "ls"}))"), "Running ls");
  EXPECT_EQ(words_of("apply_patch", "*** Begin Patch\n*** Add File: a\n*** Add File: b\n"),
            "Editing a, and more");
  EXPECT_EQ(words_of("WebFetch", R"({"url": "https://a.example"})", "a rule denies it"),
            "Looking up https://a.example (refused: a rule denies it)");
}

TEST(CallWords, AnyOtherShowsItsPlainArguments) {
  EXPECT_EQ(words_of("crm.update", R"({"id": 7, "body": {"a": 1}, "tags": ["x", "y"]})"),
            "Using crm.update (id: 7, tags: x y)");
  EXPECT_EQ(words_of("think", "{}"), "Using think");
  EXPECT_EQ(words_of("think", "{]"), "Using think");
}

TEST(CallWords, ArgumentsThatWereCutAnywhereStillRead) {
  for (size_t length = 240; length < 310; ++length) {
    const std::string arguments =
        fmt::format(R"({{"file_path": "a.c", "old": "{}\"\u00e9", "all": true, "new": [1, 2]}})",
                    std::string(length - 40, 'x'));
    EXPECT_EQ(words_of("Edit", arguments), "Editing a.c") << length;
  }
  EXPECT_TRUE(words_of("Bash", R"({"command": "echo )" + std::string(400, 'x') + "\"}")
                  .starts_with("Running echo xxx"));
}

}  // namespace
}  // namespace paddock::triggers
