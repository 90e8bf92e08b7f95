#include "cli/pasted_path.h"

#include <gtest/gtest.h>

namespace paddock::cli {
namespace {

std::string path_pasted_as(const std::string& text) {
  return pasted_path("\x1b[200~" + text + "\x1b[201~", "/home/zoe").value_or("none");
}

TEST(PastedPath, IsReadAsTerminalsWriteIt) {
  for (const char* text : {"/a/b c.png", "'/a/b c.png' ", "\"/a/b c.png\"", "/a/b\\ c.png ",
                           "file:///a/b%20c.png\r\n"})
    EXPECT_EQ(path_pasted_as(text), "/a/b c.png") << text;
  EXPECT_EQ(path_pasted_as("'/a/it'\\''s'"), "/a/it's");
  EXPECT_EQ(path_pasted_as("/a/it's"), "/a/it's");
  EXPECT_EQ(path_pasted_as("~/a"), "/home/zoe/a");
}

TEST(PastedPath, IsNotOtherText) {
  for (const char* text : {"", "a/b", "see /a/b", "/a\n/b", "file:///a%1b", "file://host/a"})
    EXPECT_EQ(path_pasted_as(text), "none") << text;
}

TEST(PastedPath, IsNotWhatATerminalAnswers) {
  for (const char* input : {"/a/b", "\x1b]l/a/b\x1b\\", "\x1b]l\x1b[200~/a/b\x1b[201~\x1b\\",
                            "\x1bP0$r\x1b[200~/a/b\x1b[201~", "\x1b[200~/a/b", "\x1b[200~"})
    EXPECT_EQ(pasted_path(input, "/home/zoe"), std::nullopt);
}

}  // namespace
}  // namespace paddock::cli
