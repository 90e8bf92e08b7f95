#include "llmproxy/dialects/gemini.h"

#include <algorithm>

#include "base/crypto.h"
#include "llmproxy/dialects/call_formats.h"
#include "llmproxy/dialects/dialect_support.h"
#include "llmproxy/dialects/gemini_reply.h"

namespace paddock::llmproxy {
namespace {

std::string snake_case(std::string_view key) {
  std::string snake;
  for (const char c : key) {
    if (c >= 'A' && c <= 'Z' && !snake.empty()) snake += '_';
    snake += c;
  }
  return lower(snake);
}

// From a path or a resource's name. What is no stock model keeps its kind, as in "tunedModels/x".
std::string model_named(std::string_view name) {
  const Strings steps = split(name, "/");
  if (steps.size() < 2) return label(name);
  const std::string& kind = steps[steps.size() - 2];
  return label(kind == "models" ? steps.back() : fmt::format("{}/{}", kind, steps.back()));
}

// A request to count tokens may wrap the request whose tokens they are.
Result<std::string_view> wrapped_request(const Fields& outer) {
  const std::string_view inner = outer.get("generateContentRequest");
  if (!is_given(inner)) return std::string_view();
  if (has_content(outer.get("contents")))
    return fail(Fault::Invalid, "the body has \"contents\" beside \"generateContentRequest\"");
  return inner;
}

Status note_settings(ModelRequest& request, const Fields& fields) {
  note_other_model(request, model_named(fields.text("model")));
  for (const std::string_view value : items_of(fields.get("tools"))) {
    ASSIGN(const Fields tool, Fields::parse(value));
    request.offers_tools = true;
    for (const auto& [kind, slice] : tool.by_folded_key()) {
      if (is_given(slice.value) && !is_one_of(kind, {"functiondeclarations", "computeruse"})) {
        note_hosted_tool(request, snake_case(slice.key));
      }
    }
  }
  ASSIGN(const Fields config, Fields::parse(fields.get("generationConfig")));
  const std::int64_t cap = std::max(to_count(config.exactly("maxOutputTokens")),
                                    to_count(config.exactly("max_output_tokens")));
  request.tier = tier_of(fields.get("serviceTier"));
  request.max_output = output_cap(cap, config.get("candidateCount"));
  if (has_content(fields.get("cachedContent"))) request.reads_stored_input = true;
  note_url_input(request, fields.get("systemInstruction"));
  return done;
}

Status note_embeddings(ModelRequest& request, const Fields& fields) {
  note_url_input(request, fields.get("content"));
  for (const std::string_view value : items_of(fields.get("requests"))) {
    ASSIGN(const Fields one, Fields::parse(value));
    note_other_model(request, model_named(one.text("model")));
    note_url_input(request, one.get("content"));
  }
  request.max_output = 0;
  return done;
}

// The provider may reply with no parts, but does not accept such a message back.
bool is_empty_gemini_reply(std::string_view message) {
  if (message.size() > 256 || unquoted(value_at(message, "role")) != "model") return false;
  return std::ranges::all_of(items_of(value_at(message, "parts")), [](std::string_view part) {
    const auto slices = split_object(part);
    return slices && std::ranges::none_of(
                         *slices, [](const Slice& slice) { return has_content(slice.value); });
  });
}

// SDKs decode bytes and encode them again, in either alphabet and with or without padding.
std::string canonical_bytes(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  while (text.size() % 4 != 0) text += '=';
  const auto bytes = base64_decode(text);
  return bytes ? base64_encode(*bytes) : text;
}

// Clients put this where the model gave no signature, encoded or as it is.
bool is_stand_in(const std::string& signature) {
  constexpr const char* words = "skip_thought_signature_validator";
  return signature == canonical_bytes(words) || signature == base64_encode(words);
}

// Only the API's own keys are folded: those in a tool's arguments or result are data.
Json with_folded_keys(const Json& value) {
  if (!value.is_object()) return value;
  JsonObject folded;
  for (const auto& entry : value.get_object()) {
    if (entry.value().is_null()) continue;
    const std::string key = fold_key(entry.key());
    if (entry.value().is_string() && is_one_of(key, {"thoughtsignature", "data"})) {
      folded[key] = canonical_bytes(std::string(entry.value().get_string()));
    } else {
      folded[key] =
          is_one_of(key, {"args", "response"}) ? entry.value() : with_folded_keys(entry.value());
    }
  }
  return folded;
}

JsonArray parts_of(const Json& message) {
  JsonArray parts;
  if (const Json& only = member(message, "parts"); only.is_object())
    parts.push_back(with_folded_keys(only));
  for (const Json& part : array_of(message, "parts")) parts.push_back(with_folded_keys(part));
  return parts;
}

// Clients join texts, drop thoughts, move a signature to a neighbouring part and invent calls' ids.
JsonObject essential_message(const Json& message) {
  JsonArray parts;
  JsonArray signatures;
  for (const Json& part : parts_of(message)) {
    const std::string signature = text_of(part, "thoughtsignature");
    if (!signature.empty() && !is_stand_in(signature)) signatures.emplace_back(signature);
    if (member(part, "text").is_string()) {
      const std::string text = text_of(part, "text");
      if (text.empty() || flag_of(part, "thought")) continue;
      if (parts.empty() || !parts.back().is_string()) parts.emplace_back("");
      parts.back().get_string().append(text);
      continue;
    }
    JsonObject kept = essentials(part, {"thoughtsignature", "thought"});
    if (const Json& call = member(part, "functioncall"); call.is_object()) {
      const Json& args = member(call, "args");
      kept["functioncall"] = JsonObject{{"name", text_of(call, "name")},
                                        {"args", args.is_null() ? Json(JsonObject()) : args}};
    }
    if (!kept.empty()) parts.push_back(std::move(kept));
  }
  const std::string role = text_of(message, "role");
  return {{"role", role.empty() ? "user" : role}, {"parts", parts}, {"signatures", signatures}};
}

JsonObject transcribe_part(const std::string& role, const Json& part) {
  // Without an id, a result belongs to the call of its name.
  const auto id_of = [](const Json& call) {
    return text_of(call, member(call, "id").is_string() ? "id" : "name");
  };
  if (const Json& call = member(part, "functioncall"); call.is_object()) {
    return transcript_call(text_of(call, "name"), id_of(call), member(call, "args"));
  }
  if (const Json& result = member(part, "functionresponse"); result.is_object()) {
    JsonObject shown = transcript_result("tool", id_of(result), member(result, "response"));
    shown["name"] = text_of(result, "name");
    return shown;
  }
  if (const Json& code = member(part, "executablecode"); code.is_object()) {
    return transcript_call("code_execution", id_of(code), member(code, "code"), true);
  }
  if (const Json& result = member(part, "codeexecutionresult"); result.is_object()) {
    return transcript_result("tool", id_of(result), member(result, "output"));
  }
  if (member(part, "text").is_string()) {
    return transcript_part(role, flag_of(part, "thought") ? "thinking" : "text",
                           text_of(part, "text"));
  }
  const JsonObject rest = essentials(part, {"thoughtsignature", "thought"});
  return transcript_part(role, "other",
                         rest.empty() ? "signature" : std::string(rest.begin()->key()));
}

const char* status_name(int status) {
  switch (status) {
    case 401:
      return "UNAUTHENTICATED";
    case 402:
      return "FAILED_PRECONDITION";
    case 403:
      return "PERMISSION_DENIED";
    case 404:
      return "NOT_FOUND";
    case 409:
      return "ABORTED";
    case 429:
      return "RESOURCE_EXHAUSTED";
    case 503:
      return "UNAVAILABLE";
    default:
      return status >= 500 ? "INTERNAL" : "INVALID_ARGUMENT";
  }
}

class Gemini final : public Dialect {
 public:
  std::string_view name() const override { return "gemini"; }

  Operation operation(std::string_view path) const override {
    if (path.ends_with(":generateContent") || path.ends_with(":streamGenerateContent"))
      return Operation::Generate;
    if (path.ends_with(":countTokens")) return Operation::CountTokens;
    if (path.ends_with(":embedContent") || path.ends_with(":batchEmbedContents"))
      return Operation::Meter;
    if (path.ends_with("/upload/v1beta/files")) return Operation::Free;
    return Operation::Other;
  }

  Result<ModelRequest> parse_request(std::string_view path, std::string_view body) const override {
    ASSIGN(Fields fields, Fields::parse_body(body));
    ASSIGN(const std::string_view inner, wrapped_request(fields));
    if (!inner.empty()) {
      if (operation(path) != Operation::CountTokens)
        return fail(Fault::Invalid, "only countTokens takes \"generateContentRequest\"");
      ASSIGN(fields, Fields::parse(inner));
    }
    if (operation(path) == Operation::Generate && !is_given(fields.get("contents"))) {
      return fail(Fault::Invalid, "the body has no \"contents\"");
    }
    ModelRequest request;
    request.model = model_named(path.substr(0, path.rfind(':')));
    ASSIGN(request.parts, cut_around(body, fields.get("contents")));
    TRY(note_settings(request, fields));
    if (operation(path) == Operation::Meter) TRY(note_embeddings(request, fields));
    for (const std::string_view message : request.parts.messages) note_url_input(request, message);
    return request;
  }

  Result<std::string> with_earlier(std::string_view body, const Strings& earlier) const override {
    ASSIGN(const Fields outer, Fields::parse(body));
    ASSIGN(const std::string_view inner, wrapped_request(outer));
    const std::string_view holder = inner.empty() ? body : inner;
    ASSIGN(const Fields fields, Fields::parse(holder));
    Strings messages;
    for (const std::string& message : earlier) {
      if (!is_empty_gemini_reply(message)) messages.emplace_back(trim(message));
    }
    for (const std::string_view message : items_of(fields.get("contents")))
      messages.emplace_back(message);
    ASSIGN(std::string changed, with_member(holder, "contents", join_array(messages)));
    if (inner.empty()) return changed;
    return with_member(body, "generateContentRequest", std::move(changed));
  }

  Result<store::Reply> parse_reply(Operation operation, std::string_view body) const override {
    return parse_gemini_reply(operation, body);
  }

  std::unique_ptr<ReplyAssembler> new_assembler(bool /*metering_added*/) const override {
    return new_gemini_assembler();
  }

  const CallFormat& calls() const override { return gemini_calls(); }

  std::string normalize(std::string_view message) const override {
    const auto parsed = parse_json(message);
    return parsed && parsed->is_object() ? canonical_text(essential_message(*parsed))
                                         : std::string(message);
  }

  JsonArray transcribe(std::string_view message) const override {
    JsonArray parts;
    const auto parsed = parse_json(message);
    if (!parsed) return parts;
    for (const Json& part : parts_of(*parsed)) {
      if (member(part, "text") != Json(""))
        parts.push_back(transcribe_part(text_of(*parsed, "role"), part));
    }
    return parts;
  }

  size_t max_request_bytes() const override { return 100 * mib; }

  std::string error_body(int status, std::string_view code,
                         std::string_view message) const override {
    JsonArray details;
    details.push_back(JsonObject{{"@type", "type.googleapis.com/google.rpc.ErrorInfo"},
                                 {"reason", code},
                                 {"domain", "paddock"}});
    const JsonObject error{{"code", status},
                           {"message", message},
                           {"status", status_name(status)},
                           {"details", details}};
    return to_text(JsonObject{{"error", error}});
  }

  std::string as_event(std::string_view error) const override {
    return fmt::format("data: {}\n\n", error);
  }
};

}  // namespace

const Dialect& gemini_dialect() {
  static const Gemini dialect;
  return dialect;
}

}  // namespace paddock::llmproxy
