#include <algorithm>

#include "llmproxy/dialects/call_formats.h"

namespace paddock::llmproxy {
namespace {

bool is_call_block(std::string_view block) {
  return unquoted(value_at(block, "type")) == "tool_use";
}

// Of a whole reply, or of the message that starts a stream.
Values blocks_in(std::string_view data) {
  const std::string_view message = value_at(data, "message");
  return items_of(value_at(is_given(message) ? message : data, "content"));
}

struct Block {
  RawObject start;
  RawObject input;  // its "partial_json" gathers the arguments

  bool is_call() const { return start.text("type") == "tool_use"; }
};

// Some clients go by an event's name and some by its type; some place a block by its index and some
// by its order. So all of these must agree.
Result<std::vector<Block>> read_blocks(const Events& events) {
  std::vector<Block> blocks;
  const auto add = [&](std::string_view block) -> Status {
    ASSIGN(blocks.emplace_back().start, RawObject::parse(block));
    return done;
  };
  for (const http::SseEvent& event : events) {
    const auto data = RawObject::parse(event.data);
    if (!data && contains(event.data, "tool_use")) return data.error();
    if (!data) continue;
    const std::string type = data->get("type").empty() ? event.name : data->text("type");
    if (!event.name.empty() && event.name != type) return ambiguous("an event has two types");
    if (is_given(data->get("message")) && is_given(data->get("content")))
      return ambiguous("a message has two contents");
    const Values whole = blocks_in(event.data);
    if (!whole.empty() && !blocks.empty()) return ambiguous("the message starts twice");
    for (const std::string_view block : whole) TRY(add(block));
    const std::int64_t index = parse_number(data->get("index")).value_or(-1);
    if (is_given(data->get("content_block"))) {
      if (type != "content_block_start" || index != std::ssize(blocks))
        return ambiguous("a block is out of order");
      TRY(add(data->get("content_block")));
    } else if (type == "content_block_delta") {
      if (index < 0 || index >= std::ssize(blocks)) return ambiguous("a delta has no block");
      blocks[index].input.append("partial_json", value_at(data->get("delta"), "partial_json"));
    }
  }
  return blocks;
}

http::SseEvent block_event(const char* type, size_t index, std::string_view more) {
  return {.name = type, .data = fmt::format(R"({{"type":"{}","index":{}{}}})", type, index, more)};
}

// The notice goes before the first call, since the provider wants a message's calls last. Thinking
// after that place is left out, since its signature covers what is no longer there.
class AnthropicRewriter {
 public:
  AnthropicRewriter(const std::vector<Block>& blocks, const Notices& notices)
      : text_(to_quoted(joined_notices(notices))),
        first_(std::ranges::find_if(blocks, &Block::is_call) - blocks.begin()) {
    size_t call = 0;
    std::int64_t next = 0;
    for (const Block& block : blocks) {
      if (places_.size() == first_) ++next;
      const bool is_void = places_.size() > first_ && is_signed_block(block.start.text("type"));
      const bool kept = block.is_call() ? notices.at(call++).empty() : !is_void;
      keeps_a_call_ = keeps_a_call_ || (kept && block.is_call());
      places_.push_back(kept ? next++ : -1);
    }
  }

  Status add(http::SseEvent event, Events& out) const {
    ASSIGN(RawObject data, RawObject::parse(event.data));
    const auto index = static_cast<size_t>(parse_number(data.get("index")).value_or(-1));
    if (index < places_.size()) {
      if (index == first_ && is_given(data.get("content_block"))) add_notice(out);
      if (places_[index] < 0) return done;
      data.set("index", std::to_string(places_[index]));
    }
    for (const char* key : {"message", "delta"}) {
      if (index < places_.size() || !data.get(key).starts_with('{')) continue;
      ASSIGN(RawObject inner, RawObject::parse(data.get(key)));
      rewrite_message(inner);
      data.set(key, inner.serialize());
    }
    rewrite_message(data);
    replace_data(event, data);
    out.push_back(std::move(event));
    return done;
  }

 private:
  void add_notice(Events& out) const {
    out.push_back(block_event("content_block_start", first_,
                              R"(,"content_block":{"type":"text","text":""})"));
    out.push_back(block_event("content_block_delta", first_,
                              fmt::format(R"(,"delta":{{"type":"text_delta","text":{}}})", text_)));
    out.push_back(block_event("content_block_stop", first_, ""));
  }

  void rewrite_message(RawObject& message) const {
    if (!keeps_a_call_ && message.text("stop_reason") == "tool_use")
      message.set("stop_reason", R"("end_turn")");
    const Values blocks = items_of(message.get("content"));
    if (blocks.empty() || blocks.size() > places_.size()) return;
    Strings kept;
    for (size_t index = 0; index < blocks.size(); ++index) {
      if (index == first_) kept.push_back(fmt::format(R"({{"type":"text","text":{}}})", text_));
      if (places_[index] >= 0) kept.emplace_back(blocks[index]);
    }
    message.set("content", join_array(kept));
  }

  std::string text_;
  size_t first_;
  std::vector<std::int64_t> places_;  // each block's new index, or -1
  bool keeps_a_call_ = false;
};

class AnthropicCalls final : public CallFormat {
 public:
  bool carries_call(std::string_view data) const override {
    if (!may_spell(data, {"tool_use"})) return false;
    return !split_object(data) || is_call_block(value_at(data, "content_block")) ||
           std::ranges::any_of(blocks_in(data), is_call_block) ||
           std::ranges::any_of(items_of(value_at(data, "content")), is_call_block);
  }

  Result<Calls> calls_in(const Events& events) const override {
    ASSIGN(const std::vector<Block> blocks, read_blocks(events));
    Calls calls;
    for (const Block& block : blocks) {
      if (!block.is_call()) continue;
      ASSIGN(const std::string whole, content_of(block.start.get("input")));
      // Arguments that the token limit cut short are judged as they are: SDKs complete them.
      ASSIGN(const std::string pieces, content_of(block.input.get("partial_json")));
      if (!pieces.empty() && !same_arguments(whole, "") && !same_arguments(whole, pieces))
        return ambiguous("a call has two inputs");
      calls.push_back({.name = block.start.text("name"),
                       .arguments = pieces.empty() ? whole : pieces,
                       .id = block.start.text("id")});
    }
    return calls;
  }

  Result<Events> without(Events events, const Notices& notices) const override {
    ASSIGN(const std::vector<Block> blocks, read_blocks(events));
    const AnthropicRewriter rewriter(blocks, notices);
    Events out;
    bool held = false;
    for (http::SseEvent& event : events) {
      held = held || carries_call(event.data);
      if (held && split_object(event.data)) {
        TRY(rewriter.add(std::move(event), out));
      } else {
        out.push_back(std::move(event));
      }
    }
    return out;
  }

  std::string keep_alive(const Events& /*sent*/) const override {
    return "event: ping\ndata: {\"type\": \"ping\"}\n\n";
  }
};

}  // namespace

const CallFormat& anthropic_calls() {
  static const AnthropicCalls format;
  return format;
}

}  // namespace paddock::llmproxy
