#include "llmproxy/dialects/gemini_reply.h"

#include <algorithm>

#include "llmproxy/dialects/dialect_support.h"

namespace paddock::llmproxy {
namespace {

// A part with anything more, such as a signature, must go back as the part that it was.
bool is_plain_text(const RawObject& part) {
  return part.get("text").starts_with('"') &&
         part.members().size() == (part.get("thought").empty() ? 1U : 2U);
}

// Every chunk of a stream has the shape of a whole reply.
class GeminiAssembler final : public ReplyAssembler {
 public:
  Result<Progress> take(const http::SseEvent& event) override {
    if (!trim(event.data).empty()) TRY(add_chunk(event.data));
    return reason_.empty() ? Progress::Open : Progress::Ending;
  }

  Status add_chunk(std::string_view text) {
    ASSIGN(const RawObject chunk, RawObject::parse(text));
    if (is_given(chunk.get("error"))) return provider_error(chunk.get("error"));
    for (const auto& [key, value] : chunk.members()) {
      if (!is_one_of(key, {"candidates", "embedding", "embeddings"})) rest_.set(key, value);
    }
    usage_.overlay(chunk.get("usageMetadata"));  // the counts are totals, not increments
    const std::string blocked = unquoted(value_at(chunk.get("promptFeedback"), "blockReason"));
    if (!blocked.empty()) reason_ = blocked;
    for (const std::string_view candidate : items_of(chunk.get("candidates")))
      TRY(add_candidate(candidate));
    return done;
  }

  bool has_begun() const { return begun_ || !reason_.empty() || !usage_.members().empty(); }

  Result<store::Reply> finish() override {
    if (!has_begun()) return fail(Fault::Invalid, "the reply has no candidate");
    return reply();
  }

  store::Reply reply() {
    Strings parts;
    for (const RawObject& part : parts_) parts.push_back(part.serialize());
    store::Reply whole;
    whole.messages.push_back(fmt::format(R"({{"role":"model","parts":{}}})", join_array(parts)));
    whole.stop_reason = label(reason_);
    whole.model = label(rest_.text("modelVersion"));
    whole.usage = usage_so_far();
    whole.tier = tier_of(usage_.get("serviceTier"));
    if (whole.tier.empty()) whole.tier = tier_of(usage_.get("trafficType"));  // on Vertex AI
    whole.has_usage = is_given(usage_.get("promptTokenCount")) || whole.usage.tokens() > 0;
    if (whole.has_usage) rest_.set("usageMetadata", usage_.serialize());
    if (begun_) rest_.set("candidate", candidate_.serialize());
    whole.details = rest_.serialize();
    return whole;
  }

  store::Usage usage_so_far() const override {
    const auto count = [&](std::string_view key) { return to_count(usage_.get(key)); };
    store::Usage usage;
    usage.cache_read = count("cachedContentTokenCount");
    usage.input = std::max<std::int64_t>(count("promptTokenCount") - usage.cache_read, 0) +
                  count("toolUsePromptTokenCount");
    usage.reasoning = count("thoughtsTokenCount");
    usage.output = count("candidatesTokenCount") + usage.reasoning;
    usage.web_searches = searches_;
    return within_range(usage);
  }

  size_t output_bytes() const override { return output_bytes_; }

 private:
  Status add_candidate(std::string_view text) {
    ASSIGN(const RawObject candidate, RawObject::parse(text));
    const bool first = to_count(candidate.get("index")) == 0;
    for (const std::string_view value : items_of(value_at(candidate.get("content"), "parts"))) {
      ASSIGN(RawObject part, RawObject::parse(value));
      output_bytes_ +=
          string_bytes(part.get("text")) + value_at(part.get("functionCall"), "args").size();
      if (first) add_part(std::move(part));
    }
    const Values queries =
        items_of(value_at(candidate.get("groundingMetadata"), "webSearchQueries"));
    searches_ = std::max<std::int64_t>(searches_, std::ranges::count_if(queries, has_content));
    if (!first) return done;
    begun_ = true;
    for (const auto& [key, value] : candidate.members()) {
      if (!is_one_of(key, {"content", "logprobsResult"})) candidate_.set(key, value);
    }
    const std::string reason = candidate.text("finishReason");
    if (!is_one_of(reason, {"", "FINISH_REASON_UNSPECIFIED"})) reason_ = reason;
    return done;
  }

  void add_part(RawObject part) {
    if (is_plain_text(part)) {
      if (!has_content(part.get("text"))) return;
      if (!parts_.empty() && is_plain_text(parts_.back()) &&
          (parts_.back().get("thought") == "true") == (part.get("thought") == "true")) {
        parts_.back().append("text", part.get("text"));
        return;
      }
    }
    parts_.push_back(std::move(part));
  }

  RawObject rest_;
  RawObject candidate_;
  RawObject usage_;
  std::vector<RawObject> parts_;
  std::string reason_;
  bool begun_ = false;
  std::int64_t searches_ = 0;
  size_t output_bytes_ = 0;
};

}  // namespace

Result<store::Reply> parse_gemini_reply(Operation operation, std::string_view body) {
  Values chunks{body};
  // Without alt=sse, a stream is one list.
  if (trim(body).starts_with('[')) {
    ASSIGN(chunks, split_array(body));
  }
  GeminiAssembler assembler;
  for (const std::string_view chunk : chunks) TRY(assembler.add_chunk(chunk));
  if (operation == Operation::Meter) return assembler.reply();
  return assembler.finish();
}

std::unique_ptr<ReplyAssembler> new_gemini_assembler() {
  return std::make_unique<GeminiAssembler>();
}

}  // namespace paddock::llmproxy
