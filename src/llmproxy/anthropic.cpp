#include "llmproxy/anthropic.h"

#include <algorithm>
#include <map>

#include "llmproxy/anthropic_reply.h"
#include "llmproxy/raw_json.h"

namespace paddock::llmproxy {
namespace {

// Each message keeps the white space around it, so that joining them by commas gives the body back.
Result<store::RequestParts> cut_around(std::string_view body, std::string_view list) {
  ASSIGN(const std::vector<std::string_view> items, split_array(list));
  if (items.size() > max_messages) return fail(Fault::TooLarge, "over {} messages", max_messages);
  store::RequestParts parts;
  size_t at = list.data() - body.data() + 1;
  parts.before = body.substr(0, at);
  for (const std::string_view& item : items) {
    const bool last = &item == &items.back();
    size_t end = item.data() - body.data() + item.size();
    if (!last) end = body.find(',', end);
    parts.messages.push_back(body.substr(at, end - at));
    at = last ? end : end + 1;
  }
  parts.after = body.substr(at);
  return parts;
}

// A plain string is short for one text block.
JsonArray blocks_of(const Json& holder) {
  const Json& content = member(holder, "content");
  if (!content.is_string()) return array_of(holder, "content");
  JsonArray blocks;
  blocks.push_back(JsonObject{{"type", "text"}, {"text", content}});
  return blocks;
}

Json with_sorted_keys(const Json& value) {
  if (const JsonArray* items = value.if_array()) {
    JsonArray sorted;
    for (const Json& item : *items) sorted.push_back(with_sorted_keys(item));
    return sorted;
  }
  if (!value.is_object()) return value;
  std::map<std::string_view, const Json*> members;
  for (const auto& entry : value.get_object()) members.emplace(entry.key(), &entry.value());
  JsonObject sorted;
  for (const auto& [key, inner] : members) sorted[key] = with_sorted_keys(*inner);
  return sorted;
}

// Clients move cache markers, and drop or add members that say nothing.
Json essential_blocks(const Json& holder) {
  JsonArray blocks;
  for (const Json& block : blocks_of(holder)) {
    if (!block.is_object()) continue;
    JsonObject kept;
    for (const auto& entry : block.get_object()) {
      if (entry.value().is_null() || entry.key() == "cache_control" || entry.key() == "caller")
        continue;
      kept[entry.key()] = entry.value();
    }
    if (text_of(block, "type") == "tool_result") kept["content"] = essential_blocks(block);
    blocks.push_back(std::move(kept));
  }
  return blocks;
}

// Markers sit on a message's blocks and on the blocks within those.
std::string without_cache_markers(std::string_view text, int depth) {
  if (depth > 2 || !contains(text, "cache_control")) return std::string(text);
  auto object = RawObject::parse(text);
  if (!object) return std::string(text);
  object->remove("cache_control");
  if (const auto blocks = split_array(object->get("content"))) {
    Strings cleaned;
    for (const std::string_view block : *blocks) {
      cleaned.push_back(without_cache_markers(block, depth + 1));
    }
    object->set("content", fmt::format("[{}]", join(cleaned, ",")));
  }
  return object->serialize();
}

JsonObject transcribe_block(const std::string& role, const Json& block) {
  const std::string type = text_of(block, "type");
  JsonObject part{{"role", role}, {"kind", "other"}, {"text", type}};
  if (type == "text" || type == "thinking") {
    part["kind"] = type;
    part["text"] = text_of(block, type);
  } else if (type.ends_with("tool_use")) {
    part["kind"] = "tool_call";
    part["text"] = to_text(member(block, "input"));
    part["name"] = text_of(block, "name");
  } else if (type.ends_with("tool_result")) {
    Strings lines;
    for (const Json& inner : blocks_of(block)) {
      lines.push_back(text_of(inner, "type") == "text"
                          ? text_of(inner, "text")
                          : fmt::format("[{}]", text_of(inner, "type")));
    }
    part["kind"] = "tool_result";
    part["text"] = lines.empty() ? to_text(member(block, "content")) : join(lines, "\n");
  }
  return part;
}

class Anthropic final : public Dialect {
 public:
  std::string_view name() const override { return "anthropic"; }

  Operation operation(std::string_view path) const override {
    if (path.ends_with("/v1/messages")) return Operation::Generate;
    if (path.ends_with("/v1/messages/count_tokens")) return Operation::CountTokens;
    return Operation::Other;
  }

  Result<ModelRequest> parse_request(std::string_view /*path*/,
                                     std::string_view body) const override {
    ASSIGN(const std::vector<Slice> slices, split_object(body));
    std::map<std::string_view, std::string_view> members;
    for (const Slice& slice : slices) {
      // The provider might read the other of the two.
      if (!members.emplace(slice.key, slice.value).second) {
        return fail(Fault::Invalid, "the body has \"{}\" twice", shorten(slice.key, 64));
      }
    }
    if (!members["messages"].starts_with('[')) {
      return fail(Fault::Invalid, "the body has no \"messages\" list");
    }
    ModelRequest request;
    ASSIGN(request.parts, cut_around(body, members["messages"]));
    if (const auto model = parse_json(members["model"]); model && model->is_string()) {
      request.model = printable(shorten(model->get_string(), 128));
    }
    return request;
  }

  Result<store::Reply> parse_reply(Operation /*operation*/, std::string_view body) const override {
    return parse_anthropic_reply(body);
  }

  std::unique_ptr<ReplyAssembler> new_assembler(bool /*metering_added*/) const override {
    return new_anthropic_assembler();
  }

  std::string normalize(std::string_view message) const override {
    const auto parsed = parse_json(message);
    if (!parsed) return std::string(message);
    return text_of(*parsed, "role") + to_text(with_sorted_keys(essential_blocks(*parsed)));
  }

  Result<std::string> with_earlier(std::string_view body, const Strings& earlier) const override {
    ASSIGN(ModelRequest request, parse_request("", body));
    Strings resent;
    for (const std::string& message : earlier) resent.push_back(for_resending(message));
    std::erase(resent, "");
    request.parts.messages.insert(request.parts.messages.begin(), resent.begin(), resent.end());
    return request.parts.joined();
  }

  std::string for_resending(std::string_view message) const {
    // The provider may reply with no content, but does not accept such a message back.
    if (message.size() < 64 && normalize(message) == "assistant[]") return {};
    // Old markers would pile up past the four that a request may have.
    return without_cache_markers(message, 0);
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

  std::string error_body(int status, std::string_view /*code*/,
                         std::string_view message) const override {
    const char* type = status >= 500 ? "api_error" : "invalid_request_error";
    if (status == 413) type = "request_too_large";
    return to_text(
        JsonObject{{"type", "error"}, {"error", {{"type", type}, {"message", message}}}});
  }

  std::string error_event(std::string_view message) const override {
    return fmt::format("event: error\ndata: {}\n\n", error_body(500, "", message));
  }
};

}  // namespace

const Dialect& anthropic_dialect() {
  static const Anthropic dialect;
  return dialect;
}

}  // namespace paddock::llmproxy
