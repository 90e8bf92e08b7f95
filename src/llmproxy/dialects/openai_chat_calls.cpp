#include <algorithm>
#include <array>

#include "llmproxy/dialects/call_formats.h"

namespace paddock::llmproxy {
namespace {

constexpr std::array holders{"delta", "message"};

bool holds_call(std::string_view holder) {
  return has_content(value_at(holder, "tool_calls")) || is_given(value_at(holder, "function_call"));
}

struct Call {
  std::int64_t choice = 0;
  std::string id;
  std::string name;
  RawObject text;  // its "arguments" gathers them
  bool free_text = false;
  bool is_legacy = false;
  bool shares_index = false;
};

// Sorts the fragments of a reply into calls.
class ChatSorter {
 public:
  Status add_events(const Events& events) {
    for (const http::SseEvent& event : events) {
      if (contains(event.data, "_call") && !split_object(event.data))
        return ambiguous("an event is not JSON");
      for (const std::string_view choice : items_of(value_at(event.data, "choices"))) {
        for (const std::string_view key : holders)
          TRY(add_holder(count_at(choice, "index"), value_at(choice, key), key == "message"));
      }
    }
    return done;
  }

  std::vector<Call> calls;
  std::vector<size_t> owners;  // of each fragment, in their order

 private:
  Status add_holder(std::int64_t choice, std::string_view holder, bool is_whole) {
    for (const std::string_view value : items_of(value_at(holder, "tool_calls"))) {
      ASSIGN(const RawObject fragment, RawObject::parse(value));
      const bool is_custom = is_given(fragment.get("custom"));
      if (is_custom && is_given(fragment.get("function"))) return ambiguous("a call has two kinds");
      const std::string_view body = fragment.get(is_custom ? "custom" : "function");
      Call& call = is_whole ? start(choice) : call_for(choice, fragment, body);
      if (call.id.empty()) call.id = fragment.text("id");
      call.free_text = call.free_text || is_custom;
      TRY(grow(call, body, is_custom ? "input" : "arguments"));
    }
    const std::string_view legacy = value_at(holder, "function_call");
    if (!is_given(legacy)) return done;
    const auto [place, is_new] = at_index_.emplace(std::pair(choice, "legacy"), calls.size());
    Call& call = is_new || is_whole ? start(choice) : calls[place->second];
    call.is_legacy = true;
    return grow(call, legacy, "arguments");
  }

  Call& start(std::int64_t choice) { return calls.emplace_back(Call{choice}); }

  // Some servers give no index, and some give every call the same one.
  Call& call_for(std::int64_t choice, const RawObject& fragment, std::string_view body) {
    const std::string id = fragment.text("id");
    const std::string index =
        is_given(fragment.get("index")) ? std::to_string(to_count(fragment.get("index"))) : "";
    const auto [place, is_new] = at_index_.emplace(std::pair(choice, index), calls.size());
    const auto known = with_id_.find({choice, id});
    if (is_new) {
      start(choice);
    } else if (index.empty() && known != with_id_.end()) {
      place->second = known->second;
    } else if (Call& last = calls[place->second];
               has_content(value_at(body, "name")) &&
               (id.empty() ? index.empty() : !last.id.empty() && id != last.id)) {
      last.shares_index = true;
      place->second = calls.size();
      start(choice).shares_index = true;
    }
    if (!id.empty()) with_id_.emplace(std::pair(choice, id), place->second);
    return calls[place->second];
  }

  Status grow(Call& call, std::string_view body, std::string_view key) {
    owners.push_back(&call - calls.data());
    ASSIGN(const std::string name, content_of(value_at(body, "name")));
    // One SDK joins the pieces of a name, and another keeps the last.
    if (!name.empty() && !call.name.empty() && name != call.name)
      return ambiguous("a call has two names");
    if (!name.empty()) call.name = name;
    const std::string_view piece = value_at(body, key);
    if (piece.starts_with('"')) {
      call.text.append("arguments", piece);
    } else if (is_given(piece)) {
      call.text.append("arguments", to_quoted(piece));
    }
    return done;
  }

  std::map<std::pair<std::int64_t, std::string>, size_t> at_index_;
  std::map<std::pair<std::int64_t, std::string>, size_t> with_id_;
};

// Meets the fragments in the same order as the sorter did.
class ChatRewriter {
 public:
  ChatRewriter(const ChatSorter& sorter, const Notices& notices)
      : sorter_(sorter), notices_(notices) {
    for (size_t at = 0; at < sorter.calls.size(); ++at) {
      const Call& call = sorter.calls[at];
      Choice& choice = choices_[call.choice];
      places_.push_back(choice.next_index);
      if (!notices.at(at).empty()) {
        choice.untold.push_back(notices[at]);
        continue;
      }
      choice.keeps_a_call = true;
      if (!call.is_legacy) ++choice.next_index;
    }
  }

  Result<std::string> rewrite(std::string_view text) {
    ASSIGN(RawObject object, RawObject::parse(text));
    Choice& choice = choices_[to_count(object.get("index"))];
    for (const char* key : holders) {
      const std::string_view holder = object.get(key);
      choice.has_text = choice.has_text || has_content(value_at(holder, "content"));
      if (!holds_call(holder)) continue;
      ASSIGN(RawObject changed, RawObject::parse(holder));
      TRY(drop_calls(changed));
      tell(choice, changed);
      object.set(key, changed.serialize());
    }
    if (!choice.keeps_a_call &&
        is_one_of(object.text("finish_reason"), {"tool_calls", "function_call"})) {
      object.set("finish_reason", R"("stop")");
    }
    return object.serialize();
  }

 private:
  struct Choice {
    Notices untold;
    size_t next_index = 0;
    bool keeps_a_call = false;
    bool has_text = false;
  };

  Status drop_calls(RawObject& holder) {
    Strings kept;
    for (const std::string_view value : items_of(holder.get("tool_calls"))) {
      const size_t call = sorter_.owners.at(met_++);
      if (!notices_[call].empty()) continue;
      ASSIGN(RawObject fragment, RawObject::parse(value));
      if (is_given(fragment.get("index"))) fragment.set("index", std::to_string(places_[call]));
      kept.push_back(fragment.serialize());
    }
    holder.set("tool_calls", join_array(kept));
    if (kept.empty()) holder.remove("tool_calls");
    if (is_given(holder.get("function_call")) && !notices_[sorter_.owners.at(met_++)].empty())
      holder.remove("function_call");
    return done;
  }

  static void tell(Choice& choice, RawObject& holder) {
    if (choice.untold.empty()) return;
    const std::string text = to_quoted((choice.has_text ? "\n\n" : "") +
                                       joined_notices(std::exchange(choice.untold, {})));
    if (!holder.get("content").starts_with('[')) {
      holder.append("content", text);
      return;
    }
    const Values given = items_of(holder.get("content"));
    Strings parts(given.begin(), given.end());
    parts.push_back(fmt::format(R"({{"type":"text","text":{}}})", text));
    holder.set("content", join_array(parts));
  }

  const ChatSorter& sorter_;
  const Notices& notices_;
  std::map<std::int64_t, Choice> choices_;
  std::vector<size_t> places_;  // each call's new index
  size_t met_ = 0;
};

class ChatCalls final : public CallFormat {
 public:
  bool carries_call(std::string_view data) const override {
    if (!may_spell(data, {"tool_calls", "function_call"})) return false;
    return !split_object(data) ||
           std::ranges::any_of(items_of(value_at(data, "choices")), [](std::string_view choice) {
             return holds_call(value_at(choice, "delta")) ||
                    holds_call(value_at(choice, "message"));
           });
  }

  Result<Calls> calls_in(const Events& events) const override {
    ChatSorter sorter;
    TRY(sorter.add_events(events));
    Calls calls;
    for (const Call& call : sorter.calls) {
      ASSIGN(std::string arguments, content_of(call.text.get("arguments")));
      // A client that goes by the index joins such calls, which must not make a third.
      if (call.shares_index && (call.free_text || !parse_json(arguments)))
        return ambiguous("unfinished calls share an index");
      calls.push_back({call.name, std::move(arguments), call.free_text, call.id});
    }
    return calls;
  }

  Result<Events> without(Events events, const Notices& notices) const override {
    ChatSorter sorter;
    TRY(sorter.add_events(events));
    ChatRewriter rewriter(sorter, notices);
    bool held = false;
    for (http::SseEvent& event : events) {
      held = held || carries_call(event.data);
      Strings choices;
      for (const std::string_view choice : items_of(value_at(event.data, "choices"))) {
        ASSIGN(choices.emplace_back(), rewriter.rewrite(choice));
      }
      if (!held || choices.empty()) continue;
      ASSIGN(RawObject data, RawObject::parse(event.data));
      data.set("choices", join_array(choices));
      replace_data(event, data);
    }
    return events;
  }

  std::string keep_alive(const Events& /*sent*/) const override { return ": keep-alive\n\n"; }
};

}  // namespace

const CallFormat& chat_calls() {
  static const ChatCalls format;
  return format;
}

}  // namespace paddock::llmproxy
