#include "llmproxy/dialects/openai_chat.h"

#include <algorithm>

#include "llmproxy/dialects/call_formats.h"
#include "llmproxy/dialects/openai_chat_reply.h"
#include "llmproxy/dialects/openai_support.h"

namespace paddock::llmproxy {
namespace {

bool is_empty_chat_reply(std::string_view message) {
  const auto object = RawObject::parse(message);
  if (!object || object->text("role") != "assistant") return false;
  return std::ranges::none_of(Words{"content", "tool_calls", "function_call", "refusal", "audio"},
                              [&](std::string_view key) { return has_content(object->get(key)); });
}

// A call holds its name and arguments under the name of its type.
const Json& target_of(const Json& call) {
  return member(call, text_of(call, "type") == "custom" ? "custom" : "function");
}

const Json& arguments_of(const Json& target) {
  return member(target, member(target, "input").is_null() ? "arguments" : "input");
}

void transcribe_calls(JsonArray& parts, const Json& message) {
  for (const Json& call : array_of(message, "tool_calls")) {
    const Json& target = target_of(call);
    parts.push_back(
        transcript_call(text_of(target, "name"), text_of(call, "id"), arguments_of(target)));
  }
  // The older form has no ids, and its result names the function.
  if (const Json& call = member(message, "function_call"); call.is_object()) {
    parts.push_back(
        transcript_call(text_of(call, "name"), text_of(call, "name"), arguments_of(call)));
  }
}

std::string thinking_of(const Json& message) {
  std::string text = text_of(message, "reasoning_content");
  if (text.empty()) text = text_of(message, "reasoning");
  if (!text.empty()) return text;
  for (const Json& detail : array_of(message, "reasoning_details")) {
    text += text_of(detail, "text");
    text += text_of(detail, "summary");
  }
  return text;
}

class OpenAiChat final : public Dialect {
 public:
  std::string_view name() const override { return "openai-chat"; }

  Operation operation(std::string_view path) const override {
    if (path.ends_with("/chat/completions")) return Operation::Generate;
    if (path.ends_with("/embeddings")) return Operation::Meter;
    if (path.ends_with("/moderations") || path.ends_with("/v1/files")) return Operation::Free;
    return Operation::Other;
  }

  Result<ModelRequest> parse_request(std::string_view path, std::string_view body) const override {
    ASSIGN(const Fields fields, Fields::parse_body(body));
    if (operation(path) != Operation::Generate) {
      ASSIGN(ModelRequest request, openai::read_request(body, fields, {}));
      note_url_input(request, fields.get("input"));
      note_url_input(request, fields.get("messages"));
      request.max_output = 0;
      return request;
    }
    if (!fields.get("messages").starts_with('[')) {
      return fail(Fault::Invalid, "the body has no \"messages\" list");
    }
    TRY(Fields::parse(fields.get("stream_options")));
    ASSIGN(ModelRequest request, openai::read_request(body, fields, fields.get("messages")));
    // Servers differ on which of the two wins.
    const std::int64_t cap = std::max(to_count(fields.exactly("max_tokens")),
                                      to_count(fields.exactly("max_completion_tokens")));
    request.max_output = output_cap(cap, fields.get("n"));
    return request;
  }

  std::optional<std::string> for_metering(std::string_view body) const override {
    const auto fields = Fields::parse(body);
    if (!fields || !is_given(fields->get("stream")) || fields->get("stream") == "false") return {};
    const std::string_view given = fields->get("stream_options");
    const auto options = Fields::parse(given);
    if (!options) return {};
    if (!fields->exactly("stream_options").empty() && options->exactly("include_usage") == "true")
      return {};
    auto changed = RawObject::parse(body);
    if (!changed) return {};
    RawObject forced;
    forced.overlay(given);
    forced.remove(options->spelling("include_usage"));
    forced.set("include_usage", "true");
    if (fields->exactly("stream_options").empty())
      changed->remove(fields->spelling("stream_options"));
    changed->set("stream_options", forced.serialize());
    return changed->serialize();
  }

  Result<std::string> with_earlier(std::string_view body, const Strings& earlier) const override {
    ASSIGN(const Fields fields, Fields::parse(body));
    Strings messages;
    for (const std::string& message : earlier) {
      if (!is_empty_chat_reply(message)) messages.push_back(without_cache_markers(message));
    }
    const Values added = items_of(fields.get("messages"));
    openai::add_new_messages(*this, messages, Strings(added.begin(), added.end()));
    return with_member(body, "messages", join_array(messages));
  }

  Result<store::Reply> parse_reply(Operation operation, std::string_view body) const override {
    return parse_chat_reply(operation, body);
  }

  std::unique_ptr<ReplyAssembler> new_assembler(bool metering_added) const override {
    return new_chat_assembler(metering_added);
  }

  const CallFormat& calls() const override { return chat_calls(); }

  std::string normalize(std::string_view message) const override {
    const auto parsed = parse_json(message);
    if (!parsed || !parsed->is_object()) return std::string(message);
    // Whether reasoning is sent back, and under which name, is each client's choice.
    JsonObject kept = essentials(
        *parsed, {"annotations", "reasoning", "reasoning_content", "reasoning_details", "parsed"});
    kept["content"] = openai::essential_content(member(*parsed, "content"));
    JsonArray calls;
    for (const Json& call : array_of(*parsed, "tool_calls")) {
      const Json& target = target_of(call);
      calls.push_back(JsonObject{{"id", text_of(call, "id")},
                                 {"name", text_of(target, "name")},
                                 {"arguments", openai::essential_arguments(arguments_of(target))}});
    }
    kept["tool_calls"] = std::move(calls);
    return canonical_text(kept);
  }

  JsonArray transcribe(std::string_view message) const override {
    JsonArray parts;
    const auto parsed = parse_json(message);
    if (!parsed) return parts;
    const std::string role = text_of(*parsed, "role");
    if (role == "tool" || role == "function") {
      const std::string id = text_of(*parsed, role == "tool" ? "tool_call_id" : "name");
      parts.push_back(transcript_result("tool", id, member(*parsed, "content")));
      return parts;
    }
    if (const std::string thinking = thinking_of(*parsed); !thinking.empty()) {
      parts.push_back(transcript_part(role, "thinking", thinking));
    }
    openai::transcribe_content(parts, role, member(*parsed, "content"));
    openai::transcribe_content(parts, role, member(*parsed, "refusal"));
    transcribe_calls(parts, *parsed);
    return parts;
  }

  size_t max_request_bytes() const override { return openai::max_payload_bytes; }

  std::string error_body(int status, std::string_view code,
                         std::string_view message) const override {
    return to_text(JsonObject{{"error", openai::error_object(status, code, message)}});
  }

  std::string as_event(std::string_view error) const override {
    return fmt::format("data: {}\n\n", error);
  }
};

}  // namespace

const Dialect& openai_chat_dialect() {
  static const OpenAiChat dialect;
  return dialect;
}

}  // namespace paddock::llmproxy
