#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/files.h"
#include "contract/events/jail.h"
#include "contract/events/network.h"
#include "store/timeline.h"

namespace paddock::events {
namespace {

// The first column of the manual's table.
Strings documented_kinds() {
  const std::string manual = *read_file("docs/commands.md", mib);
  Strings kinds;
  bool in_section = false;
  for (const std::string& line : split(manual, "\n")) {
    if (line.starts_with('#')) in_section = line == "## Timeline events";
    if (!in_section || !line.starts_with("| `")) continue;
    for (const std::string& kind : split(split(line, "|").front(), "`, ")) kinds.push_back(kind);
  }
  return kinds;
}

TEST(EventKinds, AreThoseOfTheManual) {
  Strings listed;
  for (const Listing& kind : all_kinds) listed.emplace_back(kind.name);
  EXPECT_THAT(documented_kinds(), ::testing::UnorderedElementsAreArray(listed));
}

TEST(EventPayloads, TellAnEmptyMemberFromOneThatIsAbsent) {
  EXPECT_EQ(to_text(jail_ended({.exit_code = 0, .reason = "exited"}).payload),
            R"({"exit_code":0,"reason":"exited"})");
  EXPECT_EQ(to_text(jail_ended({.exit_code = 0, .reason = "exited", .output = ""}).payload),
            R"({"exit_code":0,"reason":"exited","output":""})");
  EXPECT_EQ(to_text(net_tunnel({{"h", 22}, "h:22"}).payload),
            R"({"host":"h","port":22,"rule":"h:22"})");
}

TEST(EventPayloads, AreReadOnlyAsTheirOwnKind) {
  const store::Event ended{.kind = "jail.ended",
                           .payload = JsonObject{{"exit_code", 3}, {"new", 1}}};
  EXPECT_EQ(jail_ended.in(ended).value_or(JailEnded()).exit_code, 3);
  EXPECT_FALSE(jail_started.in(ended));
}

TEST(EventPayloads, OfAnEndReadAsNoSuccessOnceDropped) {
  const store::Event dropped{.kind = "jail.ended", .payload = JsonObject{{"dropped", true}}};
  EXPECT_EQ(jail_ended.in(dropped).value_or(JailEnded{.exit_code = 0}).exit_code, -1);
}

}  // namespace
}  // namespace paddock::events
