#include "llmproxy/dialects/openai_chat_reply.h"

#include <algorithm>

#include "llmproxy/dialects/openai_support.h"

namespace paddock::llmproxy {
namespace {

store::Usage chat_usage(const RawObject& reply) {
  store::Usage usage = openai::read_usage(reply.get("usage"), "prompt", "completion");
  // A search model searches once for each call, and does not say so.
  if (usage.web_searches == 0 && contains(reply.text("model"), "-search")) usage.web_searches = 1;
  return usage;
}

bool is_first(std::string_view choice) {
  return count_at(choice, "index") == 0;
}

// Servers refuse in a request some of what they put in a reply.
Result<std::string> for_sending_back(const RawObject& given) {
  RawObject message;
  message.set("role", R"("assistant")");
  message.set("content", "null");
  for (const auto& [key, value] : given.members()) {
    if (has_content(value) && key != "annotations") message.set(key, value);
  }
  Strings calls;
  for (const std::string_view value : items_of(given.get("tool_calls"))) {
    ASSIGN(RawObject call, RawObject::parse(value));
    call.remove("index");
    if (!has_content(call.get("type"))) call.set("type", R"("function")");
    calls.push_back(call.serialize());
  }
  if (!calls.empty()) {
    message.set("tool_calls", join_array(calls));
  } else if (!is_given(message.get("content")) && !is_given(message.get("function_call"))) {
    message.set("content", R"("")");
  }
  if (const std::string_view id = value_at(given.get("audio"), "id"); is_given(id)) {
    message.set("audio", fmt::format(R"({{"id":{}}})", id));
  }
  return message.serialize();
}

Result<store::Reply> chat_reply(RawObject rest, std::string_view message, std::string_view reason) {
  ASSIGN(const RawObject given, RawObject::parse(message));
  store::Reply reply;
  ASSIGN(reply.messages.emplace_back(), for_sending_back(given));
  reply.stop_reason = label(reason);
  reply.model = label(rest.text("model"));
  reply.usage = chat_usage(rest);
  reply.tier = tier_of(rest.get("service_tier"));
  reply.reported_cost = reported_cost(rest.get("usage"));
  reply.has_usage = openai::reports_usage(rest.get("usage"));
  for (const char* key : {"choices", "data", "obfuscation"}) rest.remove(key);
  if (has_content(given.get("annotations")))
    rest.set("annotations", std::string(given.get("annotations")));
  reply.details = rest.serialize();
  return reply;
}

// An object that arrives in fragments: strings grow, lists grow and objects are merged.
class Growing {
 public:
  // Returns how many bytes of output the fragment carried.
  Result<size_t> add(const RawObject& fragment, int depth = 0) {
    size_t bytes = 0;
    for (const auto& [key, value] : fragment.members()) {
      if (!is_given(value)) continue;
      const bool is_new = fields_.get(key).empty();
      if (is_new) fields_.set(key, "null");  // keeps its place
      if (value.starts_with('"')) {
        bytes += add_string(key, value, is_new);
      } else if (value.starts_with('{') && depth < max_depth) {
        ASSIGN(const RawObject inner, RawObject::parse(value));
        ASSIGN(const size_t more, child(key).add(inner, depth + 1));
        bytes += more;
      } else if (depth == 0 && is_one_of(key, {"tool_calls", "reasoning_details"})) {
        for (const std::string_view item : items_of(value)) {
          ASSIGN(const RawObject inner, RawObject::parse(item));
          ASSIGN(const size_t more,
                 (key == "tool_calls" ? call_for(inner) : detail_for(inner)).add(inner, 1));
          if (key == "tool_calls" || !has_content(fragment.get("reasoning"))) bytes += more;
        }
      } else if (value.starts_with('[')) {
        Strings& list = lists_[key];
        for (const std::string_view item : items_of(value)) list.emplace_back(item);
      } else {
        fields_.set(key, value);
      }
    }
    return bytes;
  }

  std::string serialize() const {
    RawObject whole = fields_;
    for (const auto& [key, inner] : objects_) whole.set(key, inner->serialize());
    for (auto [key, list] : lists_) {
      // Content can begin as a list of thinking parts and go on as plain text.
      if (key == "content" && has_content(fields_.get(key))) {
        list.push_back(fmt::format(R"({{"type":"text","text":{}}})", fields_.get(key)));
      }
      whole.set(key, join_array(list));
    }
    if (!calls_.empty()) whole.set("tool_calls", serialize(calls_));
    if (!details_.empty()) whole.set("reasoning_details", serialize(details_));
    return whole.serialize();
  }

 private:
  static constexpr int max_depth = 4;

  static std::string serialize(const std::vector<Growing>& items) {
    Strings texts;
    for (const Growing& item : items) texts.push_back(item.serialize());
    return join_array(texts);
  }

  Growing& child(const std::string& key) {
    std::unique_ptr<Growing>& inner = objects_[key];
    if (!inner) inner = std::make_unique<Growing>();
    return *inner;
  }

  size_t add_string(const std::string& key, const std::string& value, bool is_new) {
    // Servers repeat these in every fragment, or send them empty.
    if (is_one_of(key,
                  {"role", "id", "type", "format", "channel", "signature", "thought_signature"})) {
      if (is_new || has_content(value)) fields_.set(key, value);
    } else if (key != "name" || fields_.get(key) != value) {
      fields_.append(key, value);
    }
    const bool is_output = is_one_of(key, {"content", "refusal", "reasoning", "reasoning_content",
                                           "arguments", "input", "text", "summary"});
    return is_output ? string_bytes(value) : 0;
  }

  // Some servers give no index, and some give every call the same one.
  Growing& call_for(const RawObject& fragment) {
    const std::string index(is_given(fragment.get("index")) ? fragment.get("index") : "");
    const std::string_view id = fragment.get("id");
    const bool named = has_content(value_at(fragment.get("function"), "name"));
    const auto [place, is_new] = call_at_index_.emplace(index, calls_.size());
    if (const auto known = call_with_id_.find(id); known != call_with_id_.end() && index.empty()) {
      place->second = known->second;
    } else if (!is_new && named) {
      const std::string_view earlier = calls_[place->second].fields_.get("id");
      if (has_content(id) ? has_content(earlier) && id != earlier : index.empty())
        place->second = calls_.size();
    }
    if (place->second == calls_.size()) calls_.emplace_back();
    if (has_content(id)) call_with_id_.emplace(id, place->second);
    return calls_[place->second];
  }

  // Text comes in pieces, until its signature. Encrypted reasoning comes whole.
  Growing& detail_for(const RawObject& fragment) {
    const auto continues = [&](const RawObject& last) {
      return last.get("type") == fragment.get("type") &&
             last.get("index") == fragment.get("index") && !is_given(fragment.get("data")) &&
             !(has_content(last.get("signature")) && has_content(fragment.get("text")));
    };
    if (details_.empty() || !continues(details_.back().fields_)) details_.emplace_back();
    return details_.back();
  }

  RawObject fields_;
  std::map<std::string, std::unique_ptr<Growing>> objects_;
  std::map<std::string, Strings> lists_;
  std::vector<Growing> calls_;
  std::map<std::string, size_t> call_at_index_;
  std::map<std::string, size_t, std::less<>> call_with_id_;
  std::vector<Growing> details_;
};

class ChatAssembler final : public ReplyAssembler {
 public:
  explicit ChatAssembler(bool metering_added) : metering_added_(metering_added) {}

  Result<Progress> take(const http::SseEvent& event) override {
    const std::string_view data = trim(event.data);
    if (data == "[DONE]") return Progress::Complete;
    if (event.name == "error") return provider_error(data);
    if (data.empty() || event.name == "ping") return progress();
    ASSIGN(const RawObject chunk, RawObject::parse(data));
    for (const auto& [key, value] : chunk.members()) {
      if (has_content(value) && key != "choices") rest_.set(key, value);
    }
    if (is_given(chunk.get("error"))) return provider_error(chunk.get("error"));
    const Values choices = items_of(chunk.get("choices"));
    for (const std::string_view choice : choices) TRY(take_choice(choice));
    const bool only_usage =
        choices.empty() && is_given(chunk.get("usage")) && !is_given(chunk.get("moderation"));
    return only_usage && metering_added_ ? Progress::Unasked : progress();
  }

  Result<store::Reply> finish() override {
    if (!begun_) return fail(Fault::Invalid, "the stream had no choice");
    return chat_reply(rest_, message_.serialize(), reason_);
  }

  store::Usage usage_so_far() const override { return chat_usage(rest_); }
  size_t output_bytes() const override { return output_bytes_; }

 private:
  Progress progress() const { return reason_.empty() ? Progress::Open : Progress::Ending; }

  Status take_choice(std::string_view value) {
    ASSIGN(const RawObject choice, RawObject::parse(value));
    std::string reason = choice.text("finish_reason");
    if (reason == "error") return provider_error(value);
    const bool first = to_count(choice.get("index")) == 0;
    if (is_given(choice.get("delta"))) {
      ASSIGN(const RawObject delta, RawObject::parse(choice.get("delta")));
      Growing other;  // is paid for, but not kept
      ASSIGN(const size_t bytes, (first ? message_ : other).add(delta));
      output_bytes_ += bytes;
    }
    begun_ = begun_ || first;
    if (first && !reason.empty()) reason_ = std::move(reason);
    return done;
  }

  bool metering_added_;
  bool begun_ = false;
  RawObject rest_;
  Growing message_;
  std::string reason_;
  size_t output_bytes_ = 0;
};

}  // namespace

Result<store::Reply> parse_chat_reply(Operation operation, std::string_view body) {
  ASSIGN(RawObject rest, RawObject::parse(body));
  if (is_given(rest.get("error"))) return provider_error(rest.get("error"));
  if (operation == Operation::Meter) {
    ASSIGN(store::Reply reply, chat_reply(std::move(rest), "{}", ""));
    // All of it is input, even where only a total is given.
    reply.usage.input += std::exchange(reply.usage.output, 0);
    return reply;
  }
  const Values choices = items_of(value_at(body, "choices"));
  const auto first = std::ranges::find_if(choices, is_first);
  if (first == choices.end()) return fail(Fault::Invalid, "the reply has no choice");
  const std::string reason = unquoted(value_at(*first, "finish_reason"));
  if (reason == "error") return provider_error(*first);
  const std::string_view message = value_at(*first, "message");
  return chat_reply(std::move(rest), is_given(message) ? message : "{}", reason);
}

std::unique_ptr<ReplyAssembler> new_chat_assembler(bool metering_added) {
  return std::make_unique<ChatAssembler>(metering_added);
}

}  // namespace paddock::llmproxy
