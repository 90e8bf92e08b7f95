// The MCP tools for the browser preset's display.

#include "api/tools/errand.h"
#include "api/tools/mcp_tools.h"
#include "base/crypto.h"

namespace paddock::api {
namespace {

using ToolResult = Task<Result<JsonObject>>;

constexpr size_t max_picture_bytes = 8 * mib;

// Runs the program once the display is up, and returns its stdout.
Task<Result<std::string>> on_display(const JailFiles& files, Strings command) {
  RunRequest request{.by = files.actor};
  request.arguments = {"/bin/sh", "-ec", R"(paddock-display --detach; exec "$@")", "sh"};
  request.arguments.insert(request.arguments.end(), command.begin(), command.end());
  request.attach = true;
  request.recorded = false;
  CO_ASSIGN(const auto process, co_await files.session->exec(request));
  CO_ASSIGN(Errand errand, Errand::take(process, files.abandoned));
  CO_TRY(co_await errand.feed(nullptr));
  std::string out;
  std::string err;
  for (;;) {
    CO_ASSIGN(const auto frame, co_await errand.next());
    if (!frame) break;
    (frame->kind == http::FrameKind::Stdout ? out : err) += frame->data;
    if (out.size() + err.size() > max_picture_bytes)
      co_return fail("it wrote more than {}", format_size(max_picture_bytes));
  }
  if (errand.exit_code() != 0) co_return fail("{}", printable(shorten(err, 2 * kib), "\n"));
  co_return out;
}

ToolResult act(const JailFiles& files, Strings command) {
  CO_TRY(co_await on_display(files, std::move(command)));
  co_return text_result("done", false);
}

ToolResult screenshot(const JailFiles& files, const Json& /*arguments*/) {
  const Strings command{"sh", "-ec",
                        R"(f=/tmp/screenshot-$$.png; scrot -op "$f"; cat "$f"; rm "$f")"};
  CO_ASSIGN(const std::string picture, co_await on_display(files, command));
  JsonArray content;
  content.push_back(
      JsonObject{{"type", "image"}, {"mimeType", "image/png"}, {"data", base64_encode(picture)}});
  co_return JsonObject{{"content", std::move(content)}, {"isError", false}};
}

ToolResult click(const JailFiles& files, const Json& arguments) {
  const StringMap buttons{{"", "1"},      {"left", "1"},      {"middle", "2"},
                          {"right", "3"}, {"scroll_up", "4"}, {"scroll_down", "5"}};
  return act(files, split(fmt::format("xdotool mousemove {} {} click --repeat {} {}",
                                      number_of(arguments, "x"), number_of(arguments, "y"),
                                      number_of(arguments, "count", 1),
                                      buttons.at(text_of(arguments, "button"))),
                          " "));
}

ToolResult type(const JailFiles& files, const Json& arguments) {
  return act(files, {"sh", "-ec",
                     R"([ -z "$0" ] || xdotool type -- "$0"; [ -z "$1" ] || xdotool key -- "$1")",
                     text_of(arguments, "text"), text_of(arguments, "key")});
}

ToolResult open_url(const JailFiles& files, const Json& arguments) {
  return act(files, {"paddock-display", "--detach", text_of(arguments, "url")});
}

constexpr std::string_view screenshot_definition = R"({
  "description": "A picture of the sandbox's display, 1280 by 800, on which a browser runs.",
  "annotations": {"readOnlyHint": true},
  "inputSchema": {"type": "object", "additionalProperties": false, "properties": {}}})";

constexpr std::string_view click_definition = R"({
  "description": "Move the pointer on the display, and click or scroll.",
  "inputSchema": {"type": "object", "required": ["x", "y"], "additionalProperties": false,
    "properties": {
      "x": {"type": "integer", "minimum": 0, "maximum": 1279},
      "y": {"type": "integer", "minimum": 0, "maximum": 799},
      "button": {"type": "string", "enum": ["left", "middle", "right", "scroll_up", "scroll_down"]},
      "count": {"type": "integer", "minimum": 1, "maximum": 20}}}})";

constexpr std::string_view type_definition = R"({
  "description": "Type the text on the display, and then press the key, such as Return or ctrl+l.",
  "inputSchema": {"type": "object", "additionalProperties": false,
    "properties": {
      "text": {"type": "string", "maxLength": 10000},
      "key": {"type": "string", "pattern": "^[A-Za-z0-9_+]{1,40}$"}}}})";

constexpr std::string_view open_definition = R"({
  "description": "Open a page in a new tab of the browser on the display.",
  "inputSchema": {"type": "object", "required": ["url"], "additionalProperties": false,
    "properties": {"url": {"type": "string", "pattern": "^https?://"}}}})";

}  // namespace

std::vector<McpTool> display_tools() {
  return {{"screenshot", screenshot_definition, screenshot, true},
          {"click", click_definition, click, true},
          {"type", type_definition, type, true},
          {"open_url", open_definition, open_url, true}};
}

}  // namespace paddock::api
