#include "llmproxy/dialects/openai_responses_reply.h"

#include <algorithm>
#include <set>

#include "llmproxy/dialects/openai_support.h"

namespace paddock::llmproxy {
namespace {

// Opening a page and finding in it are calls too, but are not billed.
bool is_search(std::string_view item) {
  return unquoted(value_at(item, "type")) == "web_search_call" &&
         is_one_of(unquoted(value_at(value_at(item, "action"), "type")), {"search", ""});
}

store::Usage responses_usage(const RawObject& response, std::int64_t searches_seen) {
  store::Usage usage = openai::read_usage(response.get("usage"), "input", "output");
  const std::int64_t reported =
      count_at(value_at(response.get("tool_usage"), "web_search"), "num_requests");
  usage.web_searches = std::max(usage.web_searches, reported > 0 ? reported : searches_seen);
  return usage;
}

// A response repeats most of its request, which is stored already.
std::string details_of(const RawObject& response) {
  RawObject details;
  for (const auto& [key, value] : response.members()) {
    if (is_given(value) && !is_one_of(key, {"output",
                                            "instructions",
                                            "tools",
                                            "tool_choice",
                                            "text",
                                            "prompt",
                                            "metadata",
                                            "reasoning",
                                            "temperature",
                                            "top_p",
                                            "top_logprobs",
                                            "frequency_penalty",
                                            "presence_penalty",
                                            "parallel_tool_calls",
                                            "max_output_tokens",
                                            "max_tool_calls",
                                            "truncation",
                                            "store",
                                            "background",
                                            "user",
                                            "safety_identifier",
                                            "prompt_cache_key",
                                            "prompt_cache_retention"})) {
      details.set(key, value);
    }
  }
  return details.serialize();
}

Result<store::Reply> responses_reply(const RawObject& response, Strings items) {
  if (is_given(response.get("error"))) return provider_error(response.get("error"));
  if (response.text("status") == "failed") return provider_error("a failed response");
  store::Reply reply;
  reply.usage = responses_usage(response, std::ranges::count_if(items, is_search));
  reply.tier = tier_of(response.get("service_tier"));
  reply.reported_cost = reported_cost(response.get("usage"));
  reply.has_usage = openai::reports_usage(response.get("usage")) &&
                    !is_one_of(response.text("status"), {"queued", "in_progress"});
  reply.messages = std::move(items);
  if (reply.messages.empty()) reply.messages.emplace_back(R"({"role":"assistant","content":[]})");
  const std::string why_cut = unquoted(value_at(response.get("incomplete_details"), "reason"));
  reply.stop_reason = label(why_cut.empty() ? response.text("status") : why_cut);
  reply.id = response.text("id");
  reply.model = label(response.text("model"));
  reply.details = details_of(response);
  return reply;
}

class ResponsesAssembler final : public ReplyAssembler {
 public:
  Result<Progress> take(const http::SseEvent& event) override {
    const std::string_view text = trim(event.data);
    if (event.name == "error") return provider_error(text);
    if (text.empty() || text == "[DONE]") return Progress::Open;
    ASSIGN(const RawObject data, RawObject::parse(text));
    const std::string type = is_given(data.get("type")) ? data.text("type") : event.name;
    if (is_given(data.get("response"))) {
      response_.remove("output");  // an earlier event's must not stand for the last's
      response_.overlay(data.get("response"));
    }
    if (type == "response.failed") return provider_error(response_.get("error"));
    if (type == "error" || (type.empty() && is_given(data.get("error"))))
      return provider_error(text);
    if (type.ends_with(".delta")) output_bytes_ += string_bytes(data.get("delta"));
    if (type == "response.output_item.done" && data.get("item").starts_with('{')) {
      const std::int64_t next = items_.empty() ? 0 : items_.rbegin()->first + 1;
      const std::string_view index = data.get("output_index");
      items_.emplace(is_given(index) ? to_count(index) : next, data.get("item"));
      searches_ += is_search(data.get("item")) ? 1 : 0;
    }
    if (!is_one_of(type, {"response.completed", "response.incomplete"})) return Progress::Open;
    if (is_one_of(response_.text("status"), {"", "queued", "in_progress"})) {
      response_.set("status", to_quoted(type.substr(type.find('.') + 1)));
    }
    return Progress::Complete;
  }

  Result<store::Reply> finish() override {
    if (response_.members().empty()) return fail(Fault::Invalid, "the stream had no response");
    fill_in(items_of(response_.get("output")));
    Strings items;
    for (auto& [index, item] : items_) items.push_back(std::move(item));
    return responses_reply(response_, std::move(items));
  }

  store::Usage usage_so_far() const override { return responses_usage(response_, searches_); }
  size_t output_bytes() const override { return output_bytes_; }

 private:
  // Clients keep an item as its own event had it; the last event encrypts reasoning anew. But some
  // items get no event, and some servers list none in the last.
  void fill_in(const Values& output) {
    std::set<std::string> ids;
    std::map<std::int64_t, std::string> types;
    for (const auto& [index, item] : items_) {
      ids.insert(unquoted(value_at(item, "id")));
      types[index] = value_at(item, "type");
    }
    ids.erase("");
    for (std::int64_t index = 0; index < std::ssize(output); ++index) {
      const std::string_view item = output[index];
      if (ids.contains(unquoted(value_at(item, "id"))) || types[index] == value_at(item, "type"))
        continue;
      items_.emplace_hint(items_.lower_bound(index), index, item);
    }
  }

  RawObject response_;
  std::multimap<std::int64_t, std::string> items_;
  std::int64_t searches_ = 0;
  size_t output_bytes_ = 0;
};

}  // namespace

Result<store::Reply> parse_responses_reply(std::string_view body) {
  ASSIGN(const RawObject response, RawObject::parse(body));
  if (response.get("output").empty() && response.get("status").empty() &&
      !is_given(response.get("error"))) {
    return fail(Fault::Invalid, "the reply has no output");
  }
  const Values items = items_of(response.get("output"));
  return responses_reply(response, Strings(items.begin(), items.end()));
}

std::unique_ptr<ReplyAssembler> new_responses_assembler() {
  return std::make_unique<ResponsesAssembler>();
}

}  // namespace paddock::llmproxy
