#include "llmproxy/anthropic_reply.h"

#include <map>

#include "llmproxy/raw_json.h"

namespace paddock::llmproxy {
namespace {

store::Usage read_usage(std::string_view text) {
  const auto usage = parse_json(text);
  if (!usage) return {};
  return {number_of(*usage, "input_tokens"), number_of(*usage, "output_tokens"),
          number_of(*usage, "cache_read_input_tokens"),
          number_of(*usage, "cache_creation_input_tokens")};
}

Result<store::Reply> to_reply(RawObject message) {
  if (!message.get("content").starts_with('[')) return fail("the reply has no list of content");
  store::Reply reply;
  reply.messages = {fmt::format(R"({{"role":"assistant","content":{}}})", message.get("content"))};
  reply.stop_reason = printable(shorten(message.text("stop_reason"), 64));
  reply.usage = read_usage(message.get("usage"));
  message.remove("content");
  reply.details = message.serialize();
  return reply;
}

// Copies the members that have a value.
Status overlay(RawObject& target, std::string_view changes) {
  if (!changes.starts_with('{')) return done;
  ASSIGN(const std::vector<Slice> slices, split_object(changes));
  for (const Slice& slice : slices) {
    if (slice.value != "null") target.set(slice.key, std::string(slice.value));
  }
  return done;
}

struct Block {
  RawObject fields;
  RawObject input;  // its "partial_json" gathers a tool call's arguments
  Strings citations;

  void apply(const RawObject& delta) {
    for (const auto& [key, value] : delta.members()) {
      if (key == "type" || value == "null") continue;
      if (key == "partial_json") {
        input.append(key, value);
      } else if (key == "citation") {
        citations.push_back(value);
      } else if (key == "signature" || key == "encrypted_content" || !value.starts_with('"')) {
        fields.set(key, value);
      } else {
        fields.append(key, value);
      }
    }
  }

  std::string serialize() {
    // Arguments that the token limit cut short are not JSON, and the start event's stand.
    if (std::string arguments = input.text("partial_json"); parse_json(arguments)) {
      fields.set("input", std::move(arguments));
    }
    if (!citations.empty()) fields.set("citations", fmt::format("[{}]", join(citations, ",")));
    return fields.serialize();
  }
};

class Assembler final : public ReplyAssembler {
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
    if (type == "error") return fail("the provider reported {}", data->get("error"));
    TRY(apply(type, *data));
    return type == "message_stop" ? Progress::Complete : Progress::Open;
  }

  store::Usage usage_so_far() const override { return read_usage(usage_.serialize()); }
  size_t output_bytes() const override { return 0; }

  Result<store::Reply> finish() override {
    if (message_.members().empty()) return fail("the stream had no message_start");
    Strings content;
    for (auto& [index, block] : blocks_) content.push_back(block.serialize());
    message_.set("content", fmt::format("[{}]", join(content, ",")));
    message_.set("usage", usage_.serialize());
    return to_reply(std::move(message_));
  }

 private:
  Status apply(const std::string& type, const RawObject& data) {
    const std::int64_t index = parse_number(data.get("index")).value_or(0);
    if (type == "message_start") return start(data.get("message"));
    if (type == "content_block_start") {
      ASSIGN(blocks_[index].fields, RawObject::parse(data.get("content_block")));
    } else if (type == "content_block_delta") {
      ASSIGN(const RawObject delta, RawObject::parse(data.get("delta")));
      blocks_[index].apply(delta);
    } else if (type == "message_delta") {
      TRY(overlay(message_, data.get("delta")));
      TRY(overlay(usage_, data.get("usage")));  // the counts are totals, not increments
    }
    return done;
  }

  Status start(std::string_view message) {
    ASSIGN(message_, RawObject::parse(message));
    // A resumed turn may begin with whole blocks.
    if (const auto content = split_array(message_.get("content"))) {
      for (const std::string_view block : *content) {
        ASSIGN(RawObject fields, RawObject::parse(block));
        blocks_.emplace(blocks_.size(), Block{std::move(fields)});
      }
    }
    return overlay(usage_, message_.get("usage"));
  }

  RawObject message_;
  RawObject usage_;
  std::map<std::int64_t, Block> blocks_;
};

}  // namespace

Result<store::Reply> parse_anthropic_reply(std::string_view body) {
  ASSIGN(RawObject message, RawObject::parse(body));
  return to_reply(std::move(message));
}

std::unique_ptr<ReplyAssembler> new_anthropic_assembler() {
  return std::make_unique<Assembler>();
}

}  // namespace paddock::llmproxy
