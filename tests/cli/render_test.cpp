#include "cli/render.h"

#include "cli/approval_text.h"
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
  EXPECT_THAT(render_event({.payload = {{"max_cost_usd", 12.5}}}),
              HasSubstr("max_cost_usd=12.5\n"));
  EXPECT_EQ(render_event({1, "T", "net.refused", {{"port", 1}, {"why", "a\nb"}}}),
            "T  net.refused      port=1 why=\"a\\nb\"\n");
}

TEST(RenderApproval, AValueCannotPassForAnotherArgument) {
  const auto shown = [](const char* arguments) {
    return render_approval({.kind = "tool",
                            .details = {{"arguments", arguments}},
                            .expires_at = "2026-01-01T00:00:00.000Z"});
  };
  EXPECT_NE(shown(R"({"a":"x","b":"y"})"), shown(R"({"a":"x\nb: y"})"));
  EXPECT_THAT(shown(R"({"a":"x\n\"b\":"})"), HasSubstr("    \"a\":\n    | x\n    | \"b\":\n"));
}

}  // namespace
}  // namespace paddock::cli
