#include "llmproxy/dialects/openai_responses.h"

#include <algorithm>

#include "llmproxy/dialects/call_formats.h"
#include "llmproxy/dialects/openai_responses_notices.h"
#include "llmproxy/dialects/openai_responses_reply.h"
#include "llmproxy/dialects/openai_support.h"
#include "llmproxy/dialects/remnants.h"

namespace paddock::llmproxy {
namespace {

// A bare string is short for a user's message.
std::string as_item(std::string_view value) {
  value = trim(value);
  return value.starts_with('"') ? fmt::format(R"({{"role":"user","content":{}}})", value)
                                : std::string(value);
}

bool is_from_model(const RawObject& item) {
  return is_given(item.get("role")) ? item.text("role") == "assistant"
                                    : !item.text("type").ends_with("_output");
}

// The stored items that the provider takes back. It refuses reasoning that nothing follows, as
// when a reply was cut short, and with "store": false it cannot look reasoning up by its id.
Result<Strings> resendable(const Strings& earlier, bool provider_stores) {
  std::vector<RawObject> items;
  for (const std::string& message : earlier) {
    ASSIGN(RawObject item, RawObject::parse(without_cache_markers(as_item(message))));
    if (item.text("role") == "assistant" && !has_content(item.get("content"))) continue;
    if (!is_from_model(item)) {
      while (!items.empty() && items.back().text("type") == "reasoning") items.pop_back();
    }
    items.push_back(std::move(item));
  }
  while (!items.empty() && items.back().text("type") == "reasoning") items.pop_back();

  Strings kept;
  bool lost_reasoning = false;
  for (RawObject& item : items) {
    const std::string type = item.text("type");
    if (type == "reasoning") {
      lost_reasoning = !provider_stores && !has_content(item.get("encrypted_content")) &&
                       !has_content(item.get("content"));
      if (lost_reasoning) continue;
    } else if (!is_from_model(item)) {
      lost_reasoning = false;
    } else if (lost_reasoning &&
               is_one_of(type, {"message", "function_call", "custom_tool_call"})) {
      item.remove("id");  // by which the provider would miss the reasoning that led to it
    }
    kept.push_back(item.serialize());
  }
  return kept;
}

JsonObject essential_item(const Json& item) {
  const std::string type = text_of(item, "type");
  const bool has_id = member(item, "id").is_string();
  if (type == "reasoning" && member(item, "encrypted_content").is_string()) {
    return {{"type", type}, {"encrypted_content", member(item, "encrypted_content")}};
  }
  // The provider keeps these, and clients send back little more than the id.
  if (has_id &&
      is_one_of(type, {"reasoning", "item_reference", "code_interpreter_call", "file_search_call",
                       "image_generation_call", "mcp_call", "mcp_list_tools"})) {
    return {{"type", type}, {"id", member(item, "id")}};
  }
  JsonObject kept = essentials(item, {"id", "status", "phase", "parsed_arguments"});
  kept.erase("internal_chat_message_metadata_passthrough");  // Codex adds it to what it resends
  if (kept.empty() && has_id) kept["id"] = member(item, "id");
  if (type == "message") kept.erase("type");
  if (type == "web_search_call") kept["action"] = essentials(member(item, "action"), {"sources"});
  for (const char* key : {"content", "output"}) {
    const Json& content = member(item, key);
    if (content.is_string() || content.is_array()) kept[key] = openai::essential_content(content);
  }
  if (kept.contains("arguments"))
    kept["arguments"] = openai::essential_arguments(member(item, "arguments"));
  return kept;
}

const Json& first_given(const Json& item, Words keys) {
  const auto* found = std::ranges::find_if(
      keys, [&](std::string_view key) { return !member(item, key).is_null(); });
  return member(item, found == keys.end() ? *keys.begin() : *found);
}

bool is_hosted_call(const Json& item, std::string_view type) {
  if (is_providers_call(to_text(item))) return true;
  return member(item, "call_id").is_null() &&
         !is_one_of(type, {"function_call", "shell_call", "tool_search_call"});
}

void transcribe_call(JsonArray& parts, const Json& item, const std::string& type) {
  std::string name = text_of(item, "name");
  if (name.empty()) name = type.substr(0, type.rfind("_call"));
  const std::string id = text_of(item, member(item, "call_id").is_string() ? "call_id" : "id");
  const Json& arguments = first_given(
      item, {"arguments", "input", "action", "actions", "operation", "code", "queries"});
  parts.push_back(transcript_call(name, id, arguments, is_hosted_call(item, type)));
  if (const Json& result = first_given(item, {"output", "outputs", "results", "error"});
      !result.is_null()) {
    parts.push_back(transcript_result("tool", id, result));
  }
}

void transcribe_reasoning(JsonArray& parts, const Json& item) {
  Strings texts;
  for (const char* key : {"summary", "content"}) {
    for (const Json& part : array_of(item, key)) texts.push_back(text_of(part, "text"));
  }
  parts.push_back(transcript_part("assistant", "thinking", join(texts, "\n")));
}

class OpenAiResponses final : public Dialect {
 public:
  std::string_view name() const override { return "openai-responses"; }

  Operation operation(std::string_view path) const override {
    if (path.ends_with("/responses")) return Operation::Generate;
    if (path.ends_with("/responses/compact")) return Operation::Compact;
    if (path.ends_with("/responses/input_tokens")) return Operation::CountTokens;
    return Operation::Other;
  }

  Result<ModelRequest> parse_request(std::string_view /*path*/,
                                     std::string_view body) const override {
    ASSIGN(const Fields fields, Fields::parse_body(body));
    ASSIGN(ModelRequest request, openai::read_request(body, fields, fields.get("input")));
    request.max_output = output_cap(to_count(fields.exactly("max_output_tokens")));
    note_url_input(request, fields.get("instructions"));
    // A template can hold tools and a model of its own.
    if (is_given(fields.get("prompt"))) note_hosted_tool(request, "prompt");
    request.previous_response = fields.text("previous_response_id");
    if (has_content(fields.get("conversation"))) request.reads_stored_input = true;
    request.in_background =
        is_given(fields.get("background")) && fields.get("background") != "false";
    return request;
  }

  Result<std::string> with_earlier(std::string_view body, const Strings& earlier) const override {
    ASSIGN(const Fields fields, Fields::parse(body));
    ASSIGN(Strings items, resendable(earlier, fields.get("store") != "false"));
    Strings added;
    for (const std::string_view item : items_of(fields.get("input")))
      added.push_back(as_item(item));
    openai::add_new_messages(*this, items, added);
    ASSIGN(RawObject changed, RawObject::parse(body));
    changed.remove(fields.spelling("previous_response_id"));
    if (!items.empty()) changed.set(fields.spelling("input"), join_array(items));
    return changed.serialize();
  }

  std::optional<std::string> mended(std::string_view body) const override {
    return with_plain_notices(body);
  }

  std::optional<std::string> without_remnants(std::string_view body,
                                              const ModelRequest& request) const override {
    return without_responses_remnants(body, request.parts.messages);
  }

  Result<store::Reply> parse_reply(Operation /*operation*/, std::string_view body) const override {
    return parse_responses_reply(body);
  }

  std::unique_ptr<ReplyAssembler> new_assembler(bool /*metering_added*/) const override {
    return new_responses_assembler();
  }

  const CallFormat& calls() const override { return responses_calls(); }

  std::string normalize(std::string_view message) const override {
    const auto item = parse_json(as_item(message));
    return item && item->is_object() ? canonical_text(essential_item(*item)) : std::string(message);
  }

  JsonArray transcribe(std::string_view message) const override {
    JsonArray parts;
    const auto item = parse_json(as_item(message));
    if (!item) return parts;
    const std::string type = text_of(*item, "type");
    const std::string role = text_of(*item, "role");
    if (type.empty() || type == "message") {
      openai::transcribe_content(parts, role, member(*item, "content"));
    } else if (type == "reasoning") {
      transcribe_reasoning(parts, *item);
    } else if (type.ends_with("_call")) {
      transcribe_call(parts, *item, type);
    } else if (type.ends_with("_output")) {
      const std::string id =
          text_of(*item, member(*item, "call_id").is_string() ? "call_id" : "id");
      parts.push_back(transcript_result("tool", id, first_given(*item, {"output", "tools"})));
    } else {
      parts.push_back(transcript_part(role.empty() ? "assistant" : role, "other", type));
    }
    return parts;
  }

  size_t max_request_bytes() const override { return openai::max_payload_bytes; }

  std::string error_body(int status, std::string_view code,
                         std::string_view message) const override {
    return to_text(JsonObject{{"error", openai::error_object(status, code, message)}});
  }

  // The SDKs raise on a top-level "error", and Codex reads the failed response's.
  std::string as_event(std::string_view body) const override {
    const auto parsed = parse_json(value_at(body, "error"));
    const Json error = parsed ? *parsed : Json();
    const JsonObject response{
        {"object", "response"}, {"status", "failed"}, {"output", JsonArray()}, {"error", error}};
    return fmt::format(
        "event: response.failed\ndata: {}\n\n",
        to_text(JsonObject{{"type", "response.failed"}, {"response", response}, {"error", error}}));
  }
};

}  // namespace

const Dialect& openai_responses_dialect() {
  static const OpenAiResponses dialect;
  return dialect;
}

}  // namespace paddock::llmproxy
