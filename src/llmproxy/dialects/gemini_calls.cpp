#include <algorithm>

#include "llmproxy/dialects/call_formats.h"

namespace paddock::llmproxy {
namespace {

// The Python SDK takes either spelling.
std::string_view call_in(std::string_view part) {
  const std::string_view call = value_at(part, "functionCall");
  return is_given(call) ? call : value_at(part, "function_call");
}

Values candidate_parts(std::string_view candidate) {
  return items_of(value_at(value_at(candidate, "content"), "parts"));
}

struct Sorted {
  Calls calls;
  std::vector<std::int64_t> candidates;  // of each call
  std::vector<size_t> owners;            // of each part that holds a call or a piece of one
};

Result<Sorted> sort_parts(const Events& events) {
  Sorted sorted;
  std::map<std::int64_t, size_t> unfinished;  // by candidate
  const auto add = [&](std::int64_t candidate, std::string_view text) -> Status {
    ASSIGN(const RawObject call, RawObject::parse(text));
    const auto [place, is_new] = unfinished.emplace(candidate, sorted.calls.size());
    if (is_new) {
      ASSIGN(std::string arguments, content_of(call.get("args")));
      sorted.calls.push_back(
          {.name = call.text("name"), .arguments = std::move(arguments), .id = call.text("id")});
      sorted.candidates.push_back(candidate);
    }
    policy::ToolCall& whole = sorted.calls[place->second];
    if (has_content(call.get("name")) && call.text("name") != whole.name)
      return ambiguous("a call has two names");
    // Pieces are not put together. They are left as what is no JSON, and so judged unreadable.
    if (!is_new || is_given(call.get("partialArgs")))
      whole.arguments.append("\npiece: ").append(text);
    sorted.owners.push_back(place->second);
    if (call.get("willContinue") != "true") unfinished.erase(place);
    return done;
  };
  for (const http::SseEvent& event : events) {
    if (contains(event.data, "function") && !split_object(event.data))
      return ambiguous("an event is not JSON");
    for (const std::string_view candidate : items_of(value_at(event.data, "candidates"))) {
      for (const std::string_view part : candidate_parts(candidate)) {
        if (is_given(value_at(part, "functionCall")) && is_given(value_at(part, "function_call")))
          return ambiguous("a part has two calls");
        if (is_given(call_in(part))) TRY(add(count_at(candidate, "index"), call_in(part)));
      }
    }
  }
  return sorted;
}

// Of parallel calls only the first is signed, and the provider looks for the signature on the first
// that comes back. So a refused call hands it to the next that is kept, or else to the notice.
class GeminiRewriter {
 public:
  GeminiRewriter(const Sorted& sorted, const Notices& notices)
      : sorted_(sorted), notices_(notices) {
    for (size_t at = 0; at < sorted.calls.size(); ++at) {
      Candidate& candidate = candidates_[sorted.candidates[at]];
      candidate.untold.push_back(notices.at(at));
      candidate.keeps_a_call = candidate.keeps_a_call || notices[at].empty();
    }
  }

  Result<std::string> rewrite(std::string_view text) {
    Candidate& candidate = candidates_[count_at(text, "index")];
    Strings parts;
    bool changed = false;
    for (const std::string_view part : candidate_parts(text)) {
      if (is_given(call_in(part))) {
        TRY(add_call(candidate, part, parts));
        changed = true;
        continue;
      }
      parts.emplace_back(part);
      if (has_content(value_at(part, "text")) && value_at(part, "thought") != "true")
        candidate.has_text = true;
    }
    if (!changed) return std::string(text);
    if (parts.empty()) parts.emplace_back(R"({"text":""})");
    ASSIGN(RawObject object, RawObject::parse(text));
    ASSIGN(RawObject content, RawObject::parse(object.get("content")));
    content.set("parts", join_array(parts));
    object.set("content", content.serialize());
    return object.serialize();
  }

 private:
  static constexpr const char* signature_key = "thoughtSignature";

  struct Candidate {
    Notices untold;
    std::string signature;  // that waits for a call to carry it
    bool keeps_a_call = false;
    bool has_kept_one = false;
    bool has_text = false;
  };

  Status add_call(Candidate& candidate, std::string_view text, Strings& parts) {
    ASSIGN(RawObject part, RawObject::parse(text));
    const std::string signature(part.get(signature_key));
    if (const std::string notice = joined_notices(std::exchange(candidate.untold, {}));
        !notice.empty()) {
      RawObject said;
      said.set("text", to_quoted((candidate.has_text ? "\n\n" : "") + notice));
      if (!candidate.keeps_a_call && is_given(signature)) said.set(signature_key, signature);
      parts.push_back(said.serialize());
    }
    if (!notices_[sorted_.owners.at(met_++)].empty()) {
      if (candidate.signature.empty()) candidate.signature = signature;
      return done;
    }
    if (!std::exchange(candidate.has_kept_one, true) && !is_given(signature) &&
        is_given(candidate.signature)) {
      part.set(signature_key, candidate.signature);
    }
    parts.push_back(part.serialize());
    return done;
  }

  const Sorted& sorted_;
  const Notices& notices_;
  std::map<std::int64_t, Candidate> candidates_;
  size_t met_ = 0;
};

class GeminiCalls final : public CallFormat {
 public:
  bool carries_call(std::string_view data) const override {
    if (!may_spell(data, {"functioncall", "function_call"})) return false;
    return !split_object(data) ||
           std::ranges::any_of(items_of(value_at(data, "candidates")), [](std::string_view one) {
             return std::ranges::any_of(candidate_parts(one), is_given, call_in);
           });
  }

  Result<Calls> calls_in(const Events& events) const override {
    ASSIGN(Sorted sorted, sort_parts(events));
    return std::move(sorted.calls);
  }

  // A reply with calls ends in STOP like any other, so there is no reason to rewrite.
  Result<Events> without(Events events, const Notices& notices) const override {
    ASSIGN(const Sorted sorted, sort_parts(events));
    GeminiRewriter rewriter(sorted, notices);
    for (http::SseEvent& event : events) {
      Strings candidates;
      for (const std::string_view candidate : items_of(value_at(event.data, "candidates"))) {
        ASSIGN(candidates.emplace_back(), rewriter.rewrite(candidate));
      }
      if (!carries_call(event.data)) continue;
      ASSIGN(RawObject data, RawObject::parse(event.data));
      data.set("candidates", join_array(candidates));
      replace_data(event, data);
    }
    return events;
  }

  // Gemini CLI takes a comment for a broken stream, and asks again.
  std::string keep_alive(const Events& /*sent*/) const override { return "\n"; }
};

}  // namespace

const CallFormat& gemini_calls() {
  static const GeminiCalls format;
  return format;
}

}  // namespace paddock::llmproxy
