#include "cli/render.h"

#include "support/testing.h"

namespace paddock::cli {
namespace {

TEST(Render, JsonIsValidAndInertWhateverItHolds) {
  const Json value = JsonObject{{"text", "\\x41 \x1b \xc2\x9b \x7f é"}};
  EXPECT_EQ(render_json(value), "{\"text\":\"\\\\x41 \\u001b \\u009b \\u007f é\"}\n");
  EXPECT_EQ(*parse_json(render_json(value)), value);
  EXPECT_EQ(render_json(JsonObject{{"path", "\xff"}}), "{\"path\":\"\\u00ff\"}\n");
}

TEST(Render, AnEventIsOneLine) {
  EXPECT_EQ(render_event(JsonObject{
                {"id", 1}, {"time", "T"}, {"kind", "net.refused"}, {"port", 1}, {"why", "a\nb"}}),
            "T  net.refused      port=1 why=\"a\\nb\"\n");
}

}  // namespace
}  // namespace paddock::cli
