#include "mcp/messages.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/json.h"
#include "base/json_slices.h"

namespace paddock::mcp {
namespace {

constexpr size_t max_id = 256;

size_t count_distinct_members(const Json& value) {
  size_t count = 0;
  if (const JsonObject* object = value.if_object()) {
    for (const auto& entry : *object) count += 1 + count_distinct_members(entry.value());
  } else if (const JsonArray* array = value.if_array()) {
    for (const Json& item : *array) count += count_distinct_members(item);
  }
  return count;
}

// Go's decoder ignores case, and with it takes the long s and the Kelvin sign for letters.
std::string fold(std::string_view key) {
  return lower(
      replace_all(replace_all(key.substr(0, key.find('\0')), "\u017f", "s"), "\u212a", "k"));
}

Status check_spelling(const Json& object, const Strings& names) {
  if (!object.is_object()) return done;
  for (const auto& entry : object.get_object()) {
    const std::string folded = fold(entry.key());
    for (const std::string& name : names) {
      if (entry.key() != name && equal_ignoring_case(folded, name))
        return fail(Fault::Invalid, "a key could be taken for \"{}\"; spell it so", name);
    }
  }
  return done;
}

bool is_id(std::string_view text, const Json& value) {
  return text.size() <= max_id && (value.is_string() || value.is_number());
}

Status read_call(std::string_view text, const Json& whole,
                 const std::vector<policy::ToolRule>& rules, Message& call) {
  if (call.id.empty()) return fail(Fault::Invalid, "a tool call needs an id");
  const Json& params = member(whole, "params");
  TRY(check_spelling(params, {"name", "arguments"}));
  call.tool = text_of(params, "name");
  if (call.tool.empty() || printable(call.tool) != call.tool || trim(call.tool) != call.tool)
    return fail(Fault::Invalid, "params.name must be a tool's name, without controls or padding");
  const Json& arguments = member(params, "arguments");
  if (!arguments.is_object() && !arguments.is_null())
    return fail(Fault::Invalid, "params.arguments must be an object");
  Strings judged;
  for (const policy::ToolRule& rule : rules) {
    const std::string glob = replace_all(replace_all(lower(rule.name), "**", "*"), "*", "**");
    if (!rule.argument.empty() && matches_glob(glob, lower(call.tool)))
      judged.push_back(rule.argument);
  }
  TRY(check_spelling(arguments, judged));
  ASSIGN(const std::string_view raw, lenient::find_value(text, "params"));
  ASSIGN(call.arguments, lenient::find_value(raw, "arguments"));
  if (arguments.is_null()) call.arguments = "{}";
  const Json& meta = member(params, "_meta");
  const std::string_view token =
      lenient::value_at(lenient::value_at(raw, "_meta"), "progressToken");
  if (is_id(token, member(meta, "progressToken"))) call.progress_token = token;
  call.request_state = text_of(params, "requestState");
  call.answers_questions =
      !call.request_state.empty() || !member(params, "inputResponses").is_null();
  call.wants_result_type = member(meta, "io.modelcontextprotocol/protocolVersion").is_string();
  return done;
}

std::string unwrapped(const std::string& value) {
  constexpr std::string_view opening = "=?base64?";
  if (!value.starts_with(opening) || !value.ends_with("?=") || value.size() < opening.size() + 2)
    return value;
  return base64_decode(value.substr(opening.size(), value.size() - opening.size() - 2))
      .value_or(value);
}

}  // namespace

Result<Message> read_message(std::string_view text, const std::vector<policy::ToolRule>& rules) {
  ASSIGN(const Json whole, parse_json(text));
  if (!whole.is_object()) return fail(Fault::Invalid, "send one message at a time, not a batch");
  ASSIGN(const size_t members, lenient::count_members(text));
  if (members != count_distinct_members(whole))
    return fail(Fault::Invalid, "an object has the same key twice");
  TRY(check_spelling(whole, {"method", "params", "id"}));
  Message message{text_of(whole, "method")};
  const std::string_view id = lenient::value_at(text, "id");
  if (is_id(id, member(whole, "id"))) message.id = id;
  if (message.method == "notifications/cancelled")
    message.id = lenient::value_at(lenient::value_at(text, "params"), "requestId");
  if (trim(fold(message.method)) != "tools/call") return message;
  if (message.method != "tools/call") return fail(Fault::Invalid, "spell the method tools/call");
  TRY(read_call(text, whole, rules, message));
  return message;
}

Status check_headers(const http::Headers& headers, const Message& message) {
  for (const auto& [name, value] : headers) {
    const bool is_method = equal_ignoring_case(name, "mcp-method");
    const bool is_tool = equal_ignoring_case(name, "mcp-name") && !message.tool.empty();
    if ((is_method && unwrapped(value) != message.method) ||
        (is_tool && unwrapped(value) != message.tool)) {
      return fail(Fault::Invalid, "the header {} differs from the body", name);
    }
  }
  return done;
}

std::string canonical_id(std::string_view id) {
  return id.starts_with('"') ? to_quoted(unquoted(id)) : std::string(id);
}

std::string error_message(std::string_view id, int code, std::string_view why) {
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{{"code":{},"message":{}}}}})",
                     id.empty() ? "null" : id, code, to_quoted("Paddock: " + printable(why)));
}

std::string refusal_message(const Message& call, std::string_view why) {
  const std::string text =
      fmt::format("Paddock refused this call of {}: {}.", shorten(call.tool, 200), why);
  JsonObject result{{"content", JsonArray{JsonObject{{"type", "text"}, {"text", text}}}},
                    {"isError", true}};
  if (call.wants_result_type) result["resultType"] = "complete";
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", call.id, to_text(result));
}

// Progress must rise, and the server's own comes afterwards, so these steps are tiny.
std::string progress_message(std::string_view token, std::int64_t step) {
  return fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/progress","params":)"
                     R"({{"progressToken":{},"progress":0.{:09},)"
                     R"("message":"Paddock is waiting for a person to approve this call"}}}})",
                     token, step);
}

http::Response error_reply(int status, std::string_view id, int code, std::string_view why) {
  return http::make_response(status, "application/json", error_message(id, code, why));
}

http::Response stream_reply(std::unique_ptr<http::Body> events) {
  http::Response response;
  response.headers.add("Content-Type", "text/event-stream");
  response.headers.add("Cache-Control", "no-cache");
  response.body = std::move(events);
  return response;
}

std::string as_event(std::string_view message) {
  return fmt::format("event: message\ndata: {}\n\n",
                     replace_all(replace_all(message, "\r", " "), "\n", " "));
}

bool is_event_stream(const http::Response& response) {
  return lower(response.headers.get("content-type")).starts_with("text/event-stream");
}

bool accepts_events(const http::Request& request) {
  return contains(lower(request.headers.get("accept")), "text/event-stream");
}

}  // namespace paddock::mcp
