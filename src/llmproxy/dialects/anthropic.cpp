#include "llmproxy/dialects/anthropic.h"

#include <algorithm>

#include "llmproxy/cloud_paths.h"
#include "llmproxy/dialects/anthropic_reply.h"
#include "llmproxy/dialects/call_formats.h"
#include "llmproxy/dialects/dialect_support.h"
#include "llmproxy/dialects/remnants.h"

namespace paddock::llmproxy {
namespace {

bool is_run_by_client(std::string_view type) {
  // A type ends in the date of its version.
  const size_t last = type.rfind('_');
  if (last != std::string_view::npos && parse_number(type.substr(last + 1)))
    type = type.substr(0, last);
  return is_one_of(
      type, {"custom", "bash", "text_editor", "computer", "computer_toolset", "browser_toolset",
             "wait", "memory", "tool_search_tool_bm25", "tool_search_tool_regex"});
}

Status note_tool(ModelRequest& request, std::string_view value) {
  ASSIGN(const Fields tool, Fields::parse(value));
  const std::string type = tool.text("type");
  request.offers_tools = true;
  if (!is_given(tool.get("type")) || is_run_by_client(type)) return done;
  note_hosted_tool(request, type == "mcp_toolset" ? "mcp" : type);
  note_other_model(request, tool.text("model"));
  return done;
}

// A message can add a tool, by reference to one that is declared or by its definition.
Status note_added_tools(ModelRequest& request, std::string_view message) {
  if (!may_spell(message, {"\"tool_addition\""})) return done;
  ASSIGN(const Fields fields, Fields::parse(message));
  for (const std::string_view value : items_of(fields.get("content"))) {
    if (!value.starts_with('{')) continue;
    ASSIGN(const Fields block, Fields::parse(value));
    if (block.text("type") != "tool_addition") continue;
    ASSIGN(const Fields tool, Fields::parse(block.get("tool")));
    if (tool.text("type").ends_with("_reference")) continue;
    TRY(note_tool(request,
                  is_given(tool.get("definition")) ? tool.get("definition") : block.get("tool")));
  }
  return done;
}

// A plain string is short for one text block.
JsonArray blocks_of(const Json& holder) {
  const Json& content = member(holder, "content");
  if (!content.is_string()) return array_of(holder, "content");
  JsonArray blocks;
  blocks.push_back(JsonObject{{"type", "text"}, {"text", content}});
  return blocks;
}

// Clients move cache markers, and drop or add members that say nothing.
Json essential_content(const Json& content) {
  if (const JsonArray* blocks = content.if_array()) {
    JsonArray kept;
    for (const Json& block : *blocks) kept.push_back(essential_content(block));
    return kept;
  }
  if (content.is_string()) return JsonArray(1, JsonObject{{"type", "text"}, {"text", content}});
  if (content.is_null()) return JsonArray();
  if (!content.is_object()) return content;
  JsonObject kept = essentials(content, {"caller", "citations", "content", "estimated_tokens"});
  if (!flag_of(content, "is_error")) kept.erase("is_error");
  Json inner = essential_content(member(content, "content"));
  if (inner != JsonArray()) kept["content"] = std::move(inner);
  return kept;
}

// The provider may reply with no content, but does not accept such a message back.
bool is_empty_anthropic_reply(std::string_view message) {
  if (message.size() > 256 || unquoted(value_at(message, "role")) != "assistant") return false;
  return std::ranges::all_of(items_of(value_at(message, "content")), [](std::string_view block) {
    return !has_content(block) || value_at(block, "text") == "\"\"";
  });
}

// A stored message as the provider takes it back. Its thinking may have been stored with a count
// from the stream, or after a notice that voids its signature.
Result<std::string> with_sound_thinking(std::string message) {
  if (!contains(message, "\"estimated_tokens\"") && !contains(message, notice_opening))
    return message;
  const std::string_view content = value_at(message, "content");
  if (!content.starts_with('[')) return message;
  Strings blocks;
  bool after_notice = false;
  for (const std::string_view text : items_of(content)) {
    after_notice = after_notice || is_notice(text);
    if (!is_signed_block(unquoted(value_at(text, "type")))) {
      blocks.emplace_back(text);
    } else if (!after_notice) {
      ASSIGN(RawObject block, RawObject::parse(text));
      block.remove("estimated_tokens");
      blocks.push_back(block.serialize());
    }
  }
  return with_member(message, "content", join_array(blocks));
}

JsonObject transcribe_block(const std::string& role, const Json& block) {
  const std::string type = text_of(block, "type");
  if (type == "text" || type == "thinking")
    return transcript_part(role, type, text_of(block, type));
  if (type.ends_with("tool_use")) {
    return transcript_call(text_of(block, "name"), text_of(block, "id"), member(block, "input"),
                           type != "tool_use");
  }
  if (type.ends_with("tool_result")) {
    return transcript_result(role, text_of(block, "tool_use_id"), member(block, "content"));
  }
  return transcript_part(role, "other", type);
}

const char* error_type(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 402:
      return "billing_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 413:
      return "request_too_large";
    case 429:
      return "rate_limit_error";
    default:
      return status >= 500 ? "api_error" : "invalid_request_error";
  }
}

class Anthropic final : public Dialect {
 public:
  std::string_view name() const override { return "anthropic"; }

  Operation operation(std::string_view path) const override {
    if (path.ends_with("/v1/messages")) return Operation::Generate;
    if (path.ends_with("/v1/messages/count_tokens")) return Operation::CountTokens;
    if (path.ends_with("/v1/files")) return Operation::Free;
    return read_cloud_path(path).operation;
  }

  Result<ModelRequest> parse_request(std::string_view path, std::string_view body) const override {
    ASSIGN(const Fields fields, Fields::parse_body(body));
    const CloudPath cloud = read_cloud_path(path);
    if (cloud.is_bedrock && !is_given(fields.exactly("anthropic_version"))) {
      return fail(Fault::Invalid,
                  "the body has no \"anthropic_version\", and only Anthropic's Messages API is "
                  "metered on Bedrock");
    }
    if (!fields.get("messages").starts_with('[')) {
      return fail(Fault::Invalid, "the body has no \"messages\" list");
    }
    ModelRequest request;
    ASSIGN(request.parts, cut_around(body, fields.get("messages")));
    request.model = label(unquoted(fields.exactly("model")));
    if (!cloud.model.empty()) {
      // A gateway might go by the body.
      note_other_model(request, std::exchange(request.model, label(cloud.model)));
    }
    std::int64_t cap = to_count(fields.exactly("max_tokens"));
    for (const std::string_view value : items_of(fields.get("fallbacks"))) {
      if (value.starts_with('"')) {
        note_other_model(request, unquoted(value));
        continue;
      }
      ASSIGN(const Fields fallback, Fields::parse(value));
      note_other_model(request, fallback.text("model"));
      cap = std::max(cap, to_count(fallback.get("max_tokens")));
    }
    request.max_output = output_cap(cap);
    request.tier = tier_of(fields.get("speed"));
    for (const std::string_view tool : items_of(fields.get("tools"))) TRY(note_tool(request, tool));
    if (has_content(fields.get("mcp_servers"))) note_hosted_tool(request, "mcp");
    ASSIGN(const Fields thread, Fields::parse(fields.get("thread")));
    request.previous_response = thread.text("previous_message_id");
    request.continues_thread = !request.previous_response.empty();
    note_url_input(request, fields.get("system"));
    for (const std::string_view message : request.parts.messages) {
      note_url_input(request, message);
      TRY(note_added_tools(request, message));
    }
    return request;
  }

  Result<std::string> with_earlier(std::string_view body, const Strings& earlier) const override {
    ASSIGN(const Fields fields, Fields::parse(body));
    Strings messages;
    for (const std::string& message : earlier) {
      if (is_empty_anthropic_reply(message)) continue;
      // Old markers would pile up past the four that a request may have.
      ASSIGN(messages.emplace_back(), with_sound_thinking(without_cache_markers(message)));
    }
    for (const std::string_view message : items_of(fields.get("messages")))
      messages.emplace_back(message);
    ASSIGN(RawObject changed, RawObject::parse(body));
    // The provider's copy of a thread has every call that the model made, refused or not.
    changed.remove(fields.spelling("thread"));
    changed.set(fields.spelling("messages"), join_array(messages));
    return changed.serialize();
  }

  Result<std::string> with_settings_of(std::string_view body,
                                       std::string_view earlier) const override {
    ASSIGN(const Fields own, Fields::parse(body));
    ASSIGN(const Fields before, Fields::parse(earlier));
    ASSIGN(RawObject changed, RawObject::parse(body));
    for (const char* key : {"system", "tools"}) {
      if (!is_given(own.get(key)) && is_given(before.get(key)))
        changed.set(own.spelling(key), std::string(before.get(key)));
    }
    return changed.serialize();
  }

  std::optional<std::string> without_remnants(std::string_view body,
                                              const ModelRequest& request) const override {
    return without_anthropic_remnants(body, request.parts.messages);
  }

  Result<store::Reply> parse_reply(Operation /*operation*/, std::string_view body) const override {
    return parse_anthropic_reply(body);
  }

  std::unique_ptr<ReplyAssembler> new_assembler(bool /*metering_added*/) const override {
    return new_anthropic_assembler();
  }

  const CallFormat& calls() const override { return anthropic_calls(); }

  std::string normalize(std::string_view message) const override {
    const auto parsed = parse_json(message);
    if (!parsed) return std::string(message);
    return text_of(*parsed, "role") + canonical_text(essential_content(member(*parsed, "content")));
  }

  JsonArray transcribe(std::string_view message) const override {
    JsonArray parts;
    if (const auto parsed = parse_json(message)) {
      for (const Json& block : blocks_of(*parsed)) {
        parts.push_back(transcribe_block(text_of(*parsed, "role"), block));
      }
    }
    return parts;
  }

  size_t max_request_bytes() const override { return 32 * mib; }

  std::string error_body(int status, std::string_view code,
                         std::string_view message) const override {
    JsonObject error{{"type", error_type(status)}, {"message", message}, {"code", code}};
    if (code.starts_with("thread_")) error["details"] = JsonObject{{"error_code", code}};
    return to_text(JsonObject{{"type", "error"}, {"error", error}});
  }

  std::string as_event(std::string_view error) const override {
    return fmt::format("event: error\ndata: {}\n\n", error);
  }
};

}  // namespace

const Dialect& anthropic_dialect() {
  static const Anthropic dialect;
  return dialect;
}

}  // namespace paddock::llmproxy
