#include "api/tools/mcp_tools.h"

#include <algorithm>

#include "api/tools/errand.h"
#include "api/tools/text.h"
#include "base/crypto.h"
#include "base/files.h"
#include "policy/schema.h"

namespace paddock::api {
namespace {

using ToolResult = Task<Result<JsonObject>>;

constexpr size_t kept_at_each_end = 32 * kib;
constexpr size_t max_read_bytes = 256 * kib;
constexpr std::int64_t usual_timeout_seconds = 120;

// The start and the end of one stream.
class Excerpt {
 public:
  void add(std::string_view bytes) {
    kept_ += bytes;
    const size_t excess = kept_.size() - std::min(kept_.size(), 2 * kept_at_each_end);
    if (excess > 0) kept_.erase(kept_at_each_end, excess);
    dropped_ += excess;
  }
  bool is_cut() const { return dropped_ > 0; }
  std::string text() const {
    if (!is_cut()) return as_text(kept_);
    return fmt::format("{}\n[{} bytes left out]\n{}", as_text(kept_.substr(0, kept_at_each_end)),
                       dropped_, as_text(kept_.substr(kept_at_each_end)));
  }

 private:
  std::string kept_;
  std::uint64_t dropped_ = 0;
};

Task<> cancel_after(std::shared_ptr<Cancellation> cancellation, Duration delay) {
  Signal sooner;
  const Cleanup watch = cancellation->on_cancel([&] { sooner.notify(); });
  if (!cancellation->cancelled()) co_await sooner.wait(delay);
  cancellation->cancel();
}

JsonObject exec_result(const Excerpt& out, const Excerpt& err, std::int64_t exit_code) {
  const bool timed_out = exit_code < 0;
  std::string text = out.text();
  const auto add = [&](const std::string& part) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    text += part;
  };
  if (!err.text().empty()) add("[stderr]\n" + err.text());
  if (timed_out) add("[the time ran out, and the command was killed]");
  if (exit_code > 0) add(fmt::format("[exit code {}]", exit_code));
  JsonObject result = text_result(text, exit_code != 0);
  result["structuredContent"] = {{"exit_code", timed_out ? Json() : Json(exit_code)},
                                 {"stdout", out.text()},
                                 {"stderr", err.text()},
                                 {"timed_out", timed_out},
                                 {"truncated", out.is_cut() || err.is_cut()}};
  return result;
}

ToolResult exec_tool(const JailFiles& files, const Json& arguments) {
  const std::shared_ptr<Cancellation>& abandoned = files.abandoned;
  const auto over = std::make_shared<Cancellation>();
  const auto end = [over] { over->cancel(); };
  const Cleanup watch = abandoned->on_cancel(end);
  const Cleanup at_last(end);
  RunRequest request{.by = files.actor};
  request.arguments = {"/bin/sh", "-c", text_of(arguments, "command")};
  request.attach = true;
  CO_ASSIGN(const auto process, co_await files.session->exec(request));
  CO_ASSIGN(Errand errand, Errand::take(process, over));
  CO_TRY(co_await errand.feed(nullptr));
  const std::chrono::seconds timeout(
      number_of(arguments, "timeout_seconds", usual_timeout_seconds));
  files.session->facilities().loop.spawn(cancel_after(over, timeout));
  Excerpt out;
  Excerpt err;
  for (;;) {
    const auto next = co_await errand.next();
    if (!next && (abandoned->cancelled() || !over->cancelled())) co_return next.error();
    if (!next) break;
    const std::optional<http::Frame>& frame = *next;
    if (!frame) break;
    (frame->kind == http::FrameKind::Stdout ? out : err).add(frame->data);
  }
  co_return exec_result(out, err, errand.exit_code());
}

// One byte more than the limit shows that there is more.
Task<Result<std::string>> read_start(http::Body& body) {
  std::string bytes;
  while (bytes.size() <= max_read_bytes) {
    CO_ASSIGN(const std::string_view piece, co_await body.read());
    if (piece.empty()) break;
    bytes += piece.substr(0, max_read_bytes + 1 - bytes.size());
  }
  co_return bytes;
}

void add_note(JsonObject& result, const std::string& note) {
  result["content"].as_array().push_back(JsonObject{{"type", "text"}, {"text", note}});
}

ToolResult read_tool(const JailFiles& files, const Json& arguments) {
  const auto offset = static_cast<std::uint64_t>(number_of(arguments, "offset"));
  const std::string path = text_of(arguments, "path");
  CO_ASSIGN(const auto body, co_await files.read(path, offset));
  CO_ASSIGN(std::string bytes, co_await read_start(*body));
  const bool more = bytes.size() > max_read_bytes;
  if (more) {
    size_t end = max_read_bytes;  // goes back to the start of a character
    while (end > max_read_bytes - 3 && (static_cast<unsigned char>(bytes[end]) & 0xC0U) == 0x80U)
      --end;
    bytes.resize(end);
  }
  const bool as_base64 = text_of(arguments, "encoding") == "base64" || !is_utf8(bytes);
  const std::string content = as_base64 ? base64_encode(bytes) : bytes;
  const std::uint64_t next = offset + bytes.size();
  JsonObject result = text_result(content, false);
  if (as_base64) add_note(result, "[this is base64]");
  if (more) add_note(result, fmt::format("[there is more; read on from offset {}]", next));
  result["structuredContent"] = {{"content", content},
                                 {"encoding", as_base64 ? "base64" : "utf8"},
                                 {"next_offset", more ? Json(next) : Json()}};
  co_return result;
}

ToolResult write_tool(const JailFiles& files, const Json& arguments) {
  std::string content = text_of(arguments, "content");
  if (text_of(arguments, "encoding") == "base64") {
    auto decoded = base64_decode(content);
    if (!decoded) co_return fail(Fault::Invalid, "the content is not base64");
    content = std::move(*decoded);
  }
  const auto body = http::string_body(std::move(content));
  const std::string path = text_of(arguments, "path");
  const std::string same_mode;
  CO_ASSIGN(const std::uint64_t bytes, co_await files.write(path, body.get(), same_mode));
  co_return text_result(fmt::format("wrote {} bytes to {}", bytes, printable(path)), false);
}

JsonObject listing_result(const JailFiles::Listing& listing) {
  JsonArray entries;
  std::string text;
  for (const contract::FileInfo& entry : listing.entries) {
    if (text.size() > max_read_bytes) break;
    const std::string name = name_of(entry.path);
    entries.push_back(
        JsonObject{{"name", as_text(name)}, {"type", entry.type}, {"size", entry.size}});
    text += fmt::format("{}{}\n", printable(name), entry.type == "folder" ? "/" : "");
  }
  const bool cut = listing.is_cut || entries.size() < listing.entries.size();
  JsonObject result = text_result(text, false);
  if (cut) add_note(result, "[the folder has more entries than these]");
  result["structuredContent"] = {{"entries", std::move(entries)}, {"truncated", cut}};
  return result;
}

ToolResult list_files(const JailFiles& files, const Json& arguments) {
  std::string path = text_of(arguments, "path");
  if (path.empty()) path = ".";
  CO_ASSIGN(const auto listing, co_await files.list(path, 1));
  co_return listing_result(listing);
}

constexpr std::string_view exec_definition = R"({
  "description": "Run a command with /bin/sh in the sandbox's project folder. Each call has a new shell and no input. Of long output, the start and the end are returned.",
  "inputSchema": {"type": "object", "required": ["command"], "additionalProperties": false,
    "properties": {
      "command": {"type": "string"},
      "timeout_seconds": {"type": "integer", "minimum": 1, "maximum": 86400, "default": 120}}}})";
constexpr std::string_view read_definition = R"({
  "description": "Read up to 256 KiB of a file in the sandbox. A relative path starts at the project folder. What is not UTF-8 comes as base64.",
  "annotations": {"readOnlyHint": true},
  "inputSchema": {"type": "object", "required": ["path"], "additionalProperties": false,
    "properties": {
      "path": {"type": "string"},
      "offset": {"type": "integer", "minimum": 0, "description": "Bytes to skip"},
      "encoding": {"type": "string", "enum": ["utf8", "base64"]}}}})";
constexpr std::string_view write_definition = R"({
  "description": "Create or replace a file in the sandbox, and its missing folders. A relative path starts at the project folder.",
  "inputSchema": {"type": "object", "required": ["path", "content"], "additionalProperties": false,
    "properties": {
      "path": {"type": "string"},
      "content": {"type": "string"},
      "encoding": {"type": "string", "enum": ["utf8", "base64"]}}}})";
constexpr std::string_view list_definition = R"({
  "description": "List a folder in the sandbox; without a path, the project folder.",
  "annotations": {"readOnlyHint": true},
  "inputSchema": {"type": "object", "additionalProperties": false,
    "properties": {"path": {"type": "string"}}}})";

}  // namespace

JsonObject McpTool::describe() const {
  JsonObject described = parse_json(definition)->as_object();
  described["name"] = name;
  return described;
}

Status McpTool::check_arguments(const Json& arguments) const {
  return policy::check_against(describe().at("inputSchema"), arguments, "");
}

const std::vector<McpTool>& mcp_tools() {
  static const std::vector<McpTool> tools = [] {
    std::vector<McpTool> all{{"exec", exec_definition, exec_tool},
                             {"read_file", read_definition, read_tool},
                             {"write_file", write_definition, write_tool},
                             {"list_files", list_definition, list_files}};
    for (const McpTool& tool : display_tools()) all.push_back(tool);
    return all;
  }();
  return tools;
}

JsonObject text_result(std::string_view text, bool is_error) {
  JsonArray content;
  content.push_back(JsonObject{{"type", "text"}, {"text", as_text(text)}});
  return {{"content", std::move(content)}, {"isError", is_error}};
}

}  // namespace paddock::api
