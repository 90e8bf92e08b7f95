#include "llmproxy/dialects/anthropic_reply.h"

#include <algorithm>
#include <map>

#include "llmproxy/dialects/dialect_support.h"

namespace paddock::llmproxy {
namespace {

store::Usage anthropic_usage(std::string_view usage) {
  return within_range({
      .input = count_at(usage, "input_tokens"),
      .output = count_at(usage, "output_tokens"),
      .cache_read = count_at(usage, "cache_read_input_tokens"),
      .cache_write = count_at(usage, "cache_creation_input_tokens"),
      .cache_write_1h = count_at(value_at(usage, "cache_creation"), "ephemeral_1h_input_tokens"),
      .reasoning = count_at(value_at(usage, "output_tokens_details"), "thinking_tokens"),
      .web_searches = count_at(value_at(usage, "server_tool_use"), "web_search_requests"),
  });
}

// The top-level figures sum only the iterations of the model that answered. After a fallback,
// those of type "message" belong to a model that gave up.
void add_extra_usage(store::Reply& reply, const Values& iterations) {
  const auto type_of = [](std::string_view step) { return unquoted(value_at(step, "type")); };
  const bool fell_back = std::ranges::any_of(
      iterations, [&](std::string_view step) { return type_of(step) == "fallback_message"; });
  for (const std::string_view step : iterations) {
    if (type_of(step) == (fell_back ? "fallback_message" : "message")) continue;
    reply.extra_usage.emplace_back(label(unquoted(value_at(step, "model"))), anthropic_usage(step));
  }
}

Result<store::Reply> anthropic_reply(RawObject message) {
  if (message.text("type") == "error") return provider_error(message.get("error"));
  if (!message.get("content").starts_with('['))
    return fail(Fault::Invalid, "the reply has no list of content");
  store::Reply reply;
  reply.messages.push_back(
      fmt::format(R"({{"role":"assistant","content":{}}})", message.get("content")));
  reply.id = label(message.text("id"));
  reply.stop_reason = label(message.text("stop_reason"));
  reply.model = label(message.text("model"));
  const std::string_view usage = message.get("usage");
  reply.usage = anthropic_usage(usage);
  // Its service_tier is capacity that was bought ahead, and no dearer by the token.
  reply.tier = tier_of(value_at(usage, "speed"));
  reply.reported_cost = reported_cost(usage);
  reply.has_usage =
      is_given(value_at(usage, "input_tokens")) || is_given(value_at(usage, "output_tokens"));
  add_extra_usage(reply, items_of(value_at(usage, "iterations")));
  message.remove("content");
  reply.details = message.serialize();
  return reply;
}

struct GrowingBlock {
  RawObject fields;
  RawObject input;  // its "partial_json" gathers a tool call's arguments
  Strings citations;

  // A delta's other members, such as a count of tokens, are no part of the block.
  void apply(const RawObject& delta) {
    for (const auto& [key, value] : delta.members()) {
      if (value == "null") continue;
      if (key == "partial_json") {
        input.append(key, value);
      } else if (key == "citation") {
        citations.push_back(value);
      } else if (key == "signature" || key == "encrypted_content") {
        fields.set(key, value);
      } else if (is_one_of(key, {"text", "thinking", "content"})) {
        fields.append(key, value);
      }
    }
  }

  std::string serialize() {
    // Arguments that the token limit cut short are not JSON, and the start event's stand.
    if (std::string arguments = input.text("partial_json"); parse_json(arguments)) {
      fields.set("input", std::move(arguments));
    }
    if (!citations.empty()) fields.set("citations", join_array(citations));
    return fields.serialize();
  }
};

class AnthropicAssembler final : public ReplyAssembler {
 public:
  Result<Progress> take(const http::SseEvent& event) override {
    if (trim(event.data).empty()) return Progress::Open;
    const auto data = RawObject::parse(event.data);
    // Clients skip events that they do not know, whatever those hold.
    if (!data && !event.name.starts_with("message_") && !event.name.starts_with("content_block_")) {
      return Progress::Open;
    }
    if (!data) return data.error();
    const std::string type = event.name.empty() ? data->text("type") : event.name;
    if (type == "error") return provider_error(data->get("error"));
    TRY(apply(type, *data));
    return type == "message_stop" ? Progress::Complete : Progress::Open;
  }

  Result<store::Reply> finish() override {
    if (message_.members().empty()) return fail(Fault::Invalid, "the stream had no message_start");
    Strings content;
    for (auto& [index, block] : blocks_) content.push_back(block.serialize());
    message_.set("content", join_array(content));
    message_.set("usage", usage_.serialize());
    return anthropic_reply(std::move(message_));
  }

  store::Usage usage_so_far() const override { return anthropic_usage(usage_.serialize()); }
  size_t output_bytes() const override { return output_bytes_; }

 private:
  Status apply(const std::string& type, const RawObject& data) {
    const std::int64_t index = parse_number(data.get("index")).value_or(0);
    if (type == "message_start") return start(data.get("message"));
    if (type == "content_block_start") {
      ASSIGN(blocks_[index].fields, RawObject::parse(data.get("content_block")));
    } else if (type == "content_block_delta") {
      ASSIGN(const RawObject delta, RawObject::parse(data.get("delta")));
      blocks_[index].apply(delta);
      for (const char* key : {"text", "thinking", "partial_json", "content"}) {
        output_bytes_ += string_bytes(delta.get(key));
      }
    } else if (type == "message_delta") {
      message_.overlay(data.get("delta"));
      usage_.overlay(data.get("usage"));  // the counts are totals, not increments
    }
    return done;
  }

  Status start(std::string_view message) {
    ASSIGN(message_, RawObject::parse(message));
    // A resumed turn may begin with whole blocks.
    if (const auto content = split_array(message_.get("content"))) {
      for (const std::string_view block : *content) {
        ASSIGN(RawObject fields, RawObject::parse(block));
        blocks_.emplace(blocks_.size(), GrowingBlock{std::move(fields)});
      }
    }
    usage_.overlay(message_.get("usage"));
    return done;
  }

  RawObject message_;
  RawObject usage_;
  std::map<std::int64_t, GrowingBlock> blocks_;
  size_t output_bytes_ = 0;
};

}  // namespace

Result<store::Reply> parse_anthropic_reply(std::string_view body) {
  ASSIGN(RawObject message, RawObject::parse(body));
  return anthropic_reply(std::move(message));
}

std::unique_ptr<ReplyAssembler> new_anthropic_assembler() {
  return std::make_unique<AnthropicAssembler>();
}

}  // namespace paddock::llmproxy
