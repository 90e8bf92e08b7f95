#include "llmproxy/rendering.h"

#include <algorithm>

#include "llmproxy/cloud_paths.h"
#include "llmproxy/dialects/dialect_support.h"

namespace paddock::llmproxy {
namespace {

struct Stored {
  RawObject rest;
  Strings messages;
  std::string stop_reason;
};

class Events {
 public:
  // JSON has line ends only as white space.
  void add(std::string_view name, std::string data) {
    std::ranges::replace_if(data, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    if (!name.empty()) text += fmt::format("event: {}\n", name);
    text += fmt::format("data: {}\n\n", data);
  }
  // `members` begins with a comma.
  void add_typed(std::string_view type, const std::string& members) {
    add(type, fmt::format(R"({{"type":"{}"{}}})", type, members));
  }

  std::string text;
};

// Leaves `empty` in the member's place, and returns what it held.
std::string take(RawObject& object, std::string_view key, std::string empty) {
  std::string value(object.get(key));
  if (!value.empty()) object.set(key, std::move(empty));
  return value;
}

Status stream_block(size_t index, std::string_view text, Events& events) {
  ASSIGN(RawObject block, RawObject::parse(text));
  Strings deltas;
  for (const char* key : {"thinking", "signature", "text"}) {
    if (const std::string value = take(block, key, R"("")"); !value.empty())
      deltas.push_back(fmt::format(R"({{"type":"{0}_delta","{0}":{1}}})", key, value));
  }
  if (const std::string input = take(block, "input", "{}"); !input.empty())
    deltas.push_back(
        fmt::format(R"({{"type":"input_json_delta","partial_json":{}}})", to_quoted(input)));
  const std::string place = fmt::format(R"(,"index":{})", index);
  events.add_typed("content_block_start", place + R"(,"content_block":)" + block.serialize());
  for (const std::string& delta : deltas)
    events.add_typed("content_block_delta", fmt::format(R"({},"delta":{})", place, delta));
  events.add_typed("content_block_stop", place);
  return done;
}

Result<std::string> anthropic(Stored reply, bool streamed) {
  const std::string_view content = value_at(reply.messages.front(), "content");
  const Values blocks = items_of(content);
  const auto is_call = [](std::string_view block) {
    return unquoted(value_at(block, "type")) == "tool_use";
  };
  if (reply.stop_reason == "tool_use" && std::ranges::none_of(blocks, is_call))
    reply.rest.set("stop_reason", R"("end_turn")");
  reply.rest.set("content", streamed ? "[]" : std::string(content));
  if (!streamed) return reply.rest.serialize();
  RawObject delta;
  for (const char* key : {"stop_reason", "stop_sequence"}) {
    const std::string value = take(reply.rest, key, "null");
    delta.set(key, value.empty() ? "null" : value);
  }
  Events events;
  events.add_typed("message_start", R"(,"message":)" + reply.rest.serialize());
  for (size_t i = 0; i < blocks.size(); ++i) TRY(stream_block(i, blocks[i], events));
  const std::string_view usage = reply.rest.get("usage");
  events.add_typed("message_delta", fmt::format(R"(,"delta":{},"usage":{})", delta.serialize(),
                                                is_given(usage) ? usage : "{}"));
  events.add_typed("message_stop", "");
  return events.text;
}

Result<std::string> chat(Stored reply, bool streamed) {
  ASSIGN(RawObject message, RawObject::parse(reply.messages.front()));
  Strings calls;
  for (const std::string_view call : items_of(message.get("tool_calls"))) {
    ASSIGN(std::string numbered, with_member(call, "index", std::to_string(calls.size())));
    calls.push_back(std::move(numbered));
  }
  const std::string reason =
      to_quoted(reply.stop_reason == "tool_calls" && calls.empty() ? "stop" : reply.stop_reason);
  const auto with_choice = [&](std::string_view key, const std::string& value,
                               std::string_view why) {
    reply.rest.set("choices",
                   fmt::format(R"([{{"index":0,"{}":{},"finish_reason":{}}}])", key, value, why));
    return reply.rest.serialize();
  };
  reply.rest.set("object", streamed ? R"("chat.completion.chunk")" : R"("chat.completion")");
  if (!streamed) return with_choice("message", message.serialize(), reason);
  if (!calls.empty()) message.set("tool_calls", join_array(calls));
  const std::string usage = take(reply.rest, "usage", "null");
  Events events;
  events.add("", with_choice("delta", message.serialize(), "null"));
  events.add("", with_choice("delta", "{}", reason));
  if (is_given(usage)) {
    reply.rest.set("choices", "[]");
    reply.rest.set("usage", usage);
    events.add("", reply.rest.serialize());
  }
  events.add("", "[DONE]");
  return events.text;
}

class ResponseEvents {
 public:
  void add(std::string_view type, const std::string& members) {
    events.add_typed(fmt::format("response.{}", type),
                     fmt::format(R"(,"sequence_number":{}{})", count_++, members));
  }

  Status add_item(size_t index, const std::string& whole) {
    ASSIGN(RawObject item, RawObject::parse(whole));
    const std::string type = item.text("type");
    const std::string content = type == "message" ? take(item, "content", "[]") : "";
    const std::string arguments = type == "function_call" ? take(item, "arguments", R"("")") : "";
    const std::string place = fmt::format(R"(,"output_index":{})", index);
    const std::string within = place + R"(,"item_id":)" + to_quoted(item.text("id"));
    add("output_item.added", place + R"(,"item":)" + item.serialize());
    const Values parts = items_of(content);
    for (size_t i = 0; i < parts.size(); ++i)
      TRY(add_part(fmt::format(R"({},"content_index":{})", within, i), parts[i]));
    if (!arguments.empty()) {
      add("function_call_arguments.delta", within + R"(,"delta":)" + arguments);
      add("function_call_arguments.done", within + R"(,"arguments":)" + arguments);
    }
    add("output_item.done", place + R"(,"item":)" + whole);
    return done;
  }

  Events events;

 private:
  Status add_part(const std::string& place, std::string_view whole) {
    ASSIGN(RawObject part, RawObject::parse(whole));
    const std::string text = take(part, "text", R"("")");
    add("content_part.added", place + R"(,"part":)" + part.serialize());
    if (!text.empty()) {
      add("output_text.delta", place + R"(,"logprobs":[],"delta":)" + text);
      add("output_text.done", place + R"(,"logprobs":[],"text":)" + text);
    }
    add("content_part.done", fmt::format(R"({},"part":{})", place, whole));
    return done;
  }

  size_t count_ = 0;
};

Result<std::string> responses(Stored reply, bool streamed) {
  // The store's stand-in for a reply with no output.
  std::erase(reply.messages, R"({"role":"assistant","content":[]})");
  RawObject begun = reply.rest;
  reply.rest.set("output", join_array(reply.messages));
  if (!streamed) return reply.rest.serialize();
  begun.set("status", R"("in_progress")");
  begun.set("output", "[]");
  begun.set("usage", "null");
  ResponseEvents stream;
  stream.add("created", R"(,"response":)" + begun.serialize());
  for (size_t i = 0; i < reply.messages.size(); ++i) TRY(stream.add_item(i, reply.messages[i]));
  stream.add(reply.rest.text("status") == "incomplete" ? "incomplete" : "completed",
             R"(,"response":)" + reply.rest.serialize());
  return stream.events.text;
}

Result<std::string> gemini(Stored reply, bool streamed) {
  if (const std::string_view candidate = reply.rest.get("candidate"); is_given(candidate)) {
    ASSIGN(const std::string whole, with_member(candidate, "content", reply.messages.front()));
    reply.rest.remove("candidate");
    reply.rest.set("candidates", join_array({whole}));
  }
  if (!streamed) return reply.rest.serialize();
  Events events;
  events.add("", reply.rest.serialize());
  return events.text;
}

}  // namespace

bool asks_for_events(const http::Request& request, std::string_view request_body) {
  if (request.path().ends_with("streamGenerateContent")) return request.query("alt") == "sse";
  return value_at(request_body, "stream") == "true" ||
         read_cloud_path(normalize_url_path(request.path())).is_framed;
}

Result<http::Response> render_reply(const store::Turn& turn, const http::Request& request,
                                    std::string_view request_body) {
  ASSIGN(RawObject rest, RawObject::parse(turn.reply.details));
  Stored reply{std::move(rest), turn.delivered.empty() ? turn.reply.messages : turn.delivered,
               turn.reply.stop_reason};
  if (reply.messages.empty()) return fail("the turn has no reply");
  const std::map<std::string, Result<std::string> (*)(Stored, bool)> renderers{
      {"anthropic", anthropic},
      {"openai-chat", chat},
      {"openai-responses", responses},
      {"gemini", gemini}};
  const auto renderer = renderers.find(turn.facts.dialect);
  if (renderer == renderers.end()) return fail("the turn's dialect is unknown");
  const bool in_chunks = request.path().ends_with("streamGenerateContent");
  const bool streamed = asks_for_events(request, request_body);
  ASSIGN(std::string body, renderer->second(std::move(reply), streamed));
  if (in_chunks && !streamed) body = join_array({body});
  return http::make_response(200, streamed ? "text/event-stream" : "application/json",
                             std::move(body));
}

}  // namespace paddock::llmproxy
