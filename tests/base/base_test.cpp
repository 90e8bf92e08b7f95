#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/text.h"
#include "base/units.h"
#include "support/testing.h"

namespace paddock {
namespace {

TEST(Units, EverySpellingOfASizeIsTheSame) {
  for (const char* text : {"4G", "4 GiB", "4gb", "4Gi", " 4096 MB ", "4.0g", "4\u00a0GB"}) {
    EXPECT_EQ(*parse_size(text), std::int64_t{4} << 30) << text;
  }
  for (const char* text :
       {"", "4", "G", "-4G", "0G", "4 gigs", "4,5G", "1e3G", "inf G", "9999999T"}) {
    EXPECT_THAT(why(parse_size(text)), HasSubstr("\"4GiB\"")) << text;
  }
}

TEST(Units, DurationsAddUp) {
  for (const char* text : {"90m", "1h30m", "1.5 Hours", "1 h 30 min", "5400s"}) {
    EXPECT_EQ(*parse_duration(text), 90min) << text;
  }
  for (const char* text : {"90", "soon", "0s", "1h30", "999999 weeks"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
  EXPECT_EQ(format_duration(90min), "1h30m");
  EXPECT_EQ(format_duration(1500ms), "1.5s");
}

TEST(Text, PrintableEscapesWhatCouldDriveATerminal) {
  EXPECT_EQ(printable("plain é 日本 🙂"), "plain é 日本 🙂");
  EXPECT_EQ(printable("\x1b[2J\r\n\x7f"), "\\x1b[2J\\x0d\\n\\x7f");
  EXPECT_EQ(printable("a\nb", "\n"), "a\nb");
  EXPECT_EQ(printable("\xc2\x9b\xe2\x80\xa8"), "\\u009b\\u2028");
  EXPECT_EQ(printable("\xff\xc0\x9b\xe2\x80"), "\\xff\\xc0\\x9b\\xe2\\x80");
  EXPECT_EQ(shorten("aéb", 2), "a...");
}

TEST(Text, GlobsKnowSlashes) {
  EXPECT_TRUE(matches_glob("/a/*/c", "/a/b/c"));
  EXPECT_FALSE(matches_glob("/a/*/c", "/a/b/b/c"));
  EXPECT_TRUE(matches_glob("/a/**/c", "/a/b/b/c"));
  EXPECT_FALSE(matches_glob("/a", "/ab"));
  EXPECT_FALSE(matches_glob("**a**a**a**a**a**a**a**a**b", std::string(10000, 'a')));
}

TEST(Text, ShellQuotingKeepsAWordWhole) {
  EXPECT_EQ(shell_quote("a.example:22"), "a.example:22");
  EXPECT_EQ(shell_quote("GET a/$(x)'"), "'GET a/$(x)'\\'''");
  EXPECT_EQ(shell_quote(""), "''");
}

TEST(Text, PercentCodingRoundTrips) {
  EXPECT_EQ(percent_decode(percent_encode("a/b %é")), "a/b %é");
  EXPECT_EQ(percent_decode("%2 %zz %2f%"), "%2 %zz /%");
  EXPECT_EQ(normalize_url_path("//a/./b;v=1/%2e%2e/c/"), "/a/c");
}

TEST(Crypto, MatchesPublishedVectors) {
  EXPECT_EQ(hex(sha256({"a", "bc"})),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(base64_encode("fooba"), "Zm9vYmE=");
  EXPECT_EQ(base64_decode("Zm9vYg=="), "foob");
  EXPECT_EQ(base64_decode("Zm9=Yg=="), std::nullopt);
}

TEST(Files, RemoveTreeTakesAnyDepthAndFollowsNoLink) {
  const Scratch scratch;
  const std::string kept = scratch.write("outside/kept", "x");
  scratch.write("tree/locked/file", "x");
  ASSERT_EQ(symlink(scratch.path("outside").c_str(), scratch.path("tree/link").c_str()), 0);
  ASSERT_EQ(chmod(scratch.path("tree/locked").c_str(), 0), 0);
  Fd folder = std::move(*open_file(scratch.path("tree"), O_PATH));
  for (int depth = 0; depth < 3000; ++depth) {
    ASSERT_EQ(mkdirat(folder.get(), "deeper", 0700), 0);
    folder = std::move(*open_without_links(folder.get(), "deeper", O_PATH));
  }
  EXPECT_EQ(why(remove_tree(scratch.path("tree"))), "ok");
  EXPECT_THAT(list_folder(scratch.path()), ElementsAre("outside"));
  EXPECT_TRUE(exists(kept));
}

TEST(Files, ReadFileRefusesWhatIsTooLargeOrNoFile) {
  const Scratch scratch;
  EXPECT_EQ(*read_file(scratch.write("f", "12345"), 5), "12345");
  EXPECT_THAT(why(read_file(scratch.path("f"), 4)), HasSubstr("larger than 4 bytes"));
  ASSERT_EQ(mkfifo(scratch.path("pipe").c_str(), 0600), 0);
  EXPECT_THAT(why(read_file(scratch.path("pipe"), 5)), HasSubstr("not a regular file"));
}

}  // namespace
}  // namespace paddock
