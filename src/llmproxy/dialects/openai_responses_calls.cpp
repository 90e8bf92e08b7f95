#include <algorithm>
#include <set>

#include "llmproxy/dialects/call_formats.h"
#include "llmproxy/dialects/openai_responses_notices.h"

namespace paddock::llmproxy {
namespace {

// An item of an unknown type is the client's to run if it looks like a call.
bool is_call_item(std::string_view item) {
  const std::string type = unquoted(value_at(item, "type"));
  if (type.ends_with("_output") || is_providers_call(item)) return false;
  return type.ends_with("_call") || is_given(value_at(item, "call_id"));
}

// Of a whole reply, or of the response in an event.
Values output_in(std::string_view data) {
  Values items = items_of(value_at(data, "output"));
  const Values inner = items_of(value_at(value_at(data, "response"), "output"));
  items.insert(items.end(), inner.begin(), inner.end());
  return items;
}

bool is_about_arguments(std::string_view type) {
  return type.starts_with("response.function_call_arguments.") ||
         type.starts_with("response.custom_tool_call_input.");
}

std::string key_of(std::string_view item) {
  const std::string_view id = value_at(item, "call_id");
  return std::string(has_content(id) ? id : value_at(item, "id"));
}

Result<policy::ToolCall> read_call(std::string_view text) {
  ASSIGN(RawObject item, RawObject::parse(text));
  const std::string type = item.text("type");
  policy::ToolCall call{.name = item.text("name"),
                        .free_text = type == "custom_tool_call",
                        .id = unquoted(key_of(text))};
  if (type == "function_call" || call.free_text) {
    ASSIGN(call.arguments, content_of(item.get(call.free_text ? "input" : "arguments")));
    return call;
  }
  if (call.name.empty()) call.name = type.substr(0, type.rfind("_call"));
  // All that says what to do is judged; where that is one member, as it usually is, only its value.
  RawObject rest;
  for (const auto& [key, value] : item.members()) {
    if (has_content(value) && !is_one_of(key, {"type", "id", "call_id", "status", "name",
                                               "execution", "environment", "created_by"})) {
      rest.set(key, value);
    }
  }
  const bool is_one = rest.members().size() == 1 && rest.members()[0].value.starts_with('{');
  call.arguments = is_one ? rest.members()[0].value : rest.serialize();
  return call;
}

// A stream spells a call up to four times, and each spelling is the one that some client runs.
class ResponsesSorter {
 public:
  static constexpr size_t none = -1;

  Status add_events(const Events& events) {
    for (const http::SseEvent& event : events) {
      owners.push_back(none);
      const auto data = RawObject::parse(event.data);
      if (!data && contains(event.data, "call")) return data.error();
      if (data) TRY(add_event(event, *data));
    }
    return done;
  }

  Result<Calls> calls() const {
    Calls found;
    for (const Versions& versions : calls_) {
      ASSIGN(const std::string pieces, content_of(versions.pieces.get("text")));
      policy::ToolCall call = versions.whole.empty() ? versions.opening : versions.whole.front();
      Strings texts = versions.texts;
      if (!pieces.empty()) texts.push_back(pieces);
      if (versions.has_text && !same_arguments(versions.opening.arguments, ""))
        texts.push_back(versions.opening.arguments);
      if (versions.whole.empty() && !texts.empty()) call.arguments = texts.front();
      Strings names{versions.opening.name.empty() ? call.name : versions.opening.name};
      for (const policy::ToolCall& other : versions.whole) {
        texts.push_back(other.arguments);
        names.push_back(other.name);
      }
      const auto agrees = [&](const std::string& text) {
        return call.free_text ? text == call.arguments : same_arguments(text, call.arguments);
      };
      if (!std::ranges::all_of(texts, agrees) ||
          std::ranges::count(names, call.name) != std::ssize(names)) {
        return ambiguous("a call differs from one event to the next");
      }
      found.push_back(std::move(call));
    }
    return found;
  }

  size_t owner_of(std::string_view item) const {
    return is_call_item(item) ? find(by_key_, key_of(item)) : none;
  }

  std::vector<size_t> owners;  // of each event, where it is about one call

 private:
  using Places = std::map<std::string, size_t, std::less<>>;

  struct Versions {
    policy::ToolCall opening;
    bool has_text = false;  // whether the opening's arguments are what deltas add to
    RawObject pieces;       // its "text" gathers those
    Strings texts;
    Calls whole;
  };

  static size_t find(const Places& places, std::string_view key) {
    const auto found = places.find(key);
    return found == places.end() ? none : found->second;
  }

  Result<size_t> add_item(std::string_view item, bool is_opening) {
    ASSIGN(policy::ToolCall call, read_call(item));
    const auto [place, is_new] = by_key_.emplace(key_of(item), calls_.size());
    if (is_new) calls_.emplace_back();
    Versions& versions = calls_[place->second];
    if (is_opening && is_new) {
      versions.has_text = call.free_text || unquoted(value_at(item, "type")) == "function_call";
      versions.opening = std::move(call);
    } else {
      versions.whole.push_back(std::move(call));
    }
    return place->second;
  }

  Status add_event(const http::SseEvent& event, const RawObject& data) {
    for (const std::string_view item : output_in(event.data)) {
      if (is_call_item(item)) TRY(add_item(item, false));
    }
    const std::string type = is_given(data.get("type")) ? data.text("type") : event.name;
    const std::string_view index = data.get("output_index");
    size_t& owner = owners.back();
    if (const std::string_view item = data.get("item"); is_given(item)) {
      if (is_call_item(item)) {
        ASSIGN(owner, add_item(item, type == "response.output_item.added"));
        if (const auto id = value_at(item, "id"); has_content(id)) by_id_[std::string(id)] = owner;
      }
      if (is_given(index)) by_index_[std::string(index)] = owner;
      return done;
    }
    owner = find(by_index_, index);
    const size_t named = find(by_id_, data.get("item_id"));
    if (owner == none) owner = named;
    if (!is_about_arguments(type)) {
      // Some servers give a message and a call the same index.
      if (!contains(type, "_call")) owner = none;
      return done;
    }
    if (owner == none || (named != none && named != owner))
      return ambiguous("arguments belong to no one call");
    Versions& versions = calls_[owner];
    versions.pieces.append("text", data.get("delta"));
    for (const char* key : {"arguments", "input"}) {
      if (!has_content(data.get(key))) continue;
      ASSIGN(versions.texts.emplace_back(), content_of(data.get(key)));
    }
    return done;
  }

  std::vector<Versions> calls_;
  Places by_key_;
  Places by_id_;
  Places by_index_;
};

// Takes a refused call's place in the output, so no index changes.
struct Notice {
  std::string id;
  std::string text;

  static JsonObject part(std::string_view said) {
    return {{"type", "output_text"}, {"annotations", JsonArray()}, {"text", said}};
  }

  JsonObject item(bool finished) const {
    JsonArray content;
    if (finished) content.push_back(part(text));
    return {{"id", id},
            {"type", "message"},
            {"status", finished ? "completed" : "in_progress"},
            {"role", "assistant"},
            {"content", content}};
  }

  void add_events(std::int64_t index, Events& out) const {
    const auto add = [&](std::string_view step, std::string_view key, Json value) {
      const std::string type = fmt::format("response.{}", step);
      JsonObject data{{"type", type}, {"sequence_number", 0}, {"output_index", index}};
      if (key != "item") data.insert({{"item_id", id}, {"content_index", 0}});
      if (step.starts_with("output_text")) data["logprobs"] = JsonArray();
      data[key] = std::move(value);
      out.push_back({.name = type, .data = to_text(data)});
    };
    add("output_item.added", "item", item(false));
    add("content_part.added", "part", part(""));
    add("output_text.delta", "delta", Json(text));
    add("output_text.done", "text", Json(text));
    add("content_part.done", "part", part(text));
    add("output_item.done", "item", item(true));
  }
};

void replace_calls(RawObject& response, const ResponsesSorter& sorter,
                   const std::vector<Notice>& notices) {
  Strings items;
  for (const std::string_view item : items_of(response.get("output"))) {
    const size_t call = sorter.owner_of(item);
    const bool refused = call != ResponsesSorter::none && !notices[call].text.empty();
    items.push_back(refused ? to_text(notices[call].item(true)) : std::string(item));
  }
  if (!items.empty()) response.set("output", join_array(items));
}

bool says_unstored(const http::SseEvent& event) {
  return value_at(event.data, "store") == "false" ||
         value_at(value_at(event.data, "response"), "store") == "false";
}

class ResponsesCalls final : public CallFormat {
 public:
  bool carries_call(std::string_view text) const override {
    if (!may_spell(text, {"call"})) return false;
    const auto data = RawObject::parse(text);
    return !data || is_call_item(data->get("item")) || is_about_arguments(data->text("type")) ||
           std::ranges::any_of(output_in(text), is_call_item);
  }

  Result<Calls> calls_in(const Events& events) const override {
    ResponsesSorter sorter;
    TRY(sorter.add_events(events));
    return sorter.calls();
  }

  Result<Events> without(Events events, const Notices& texts) const override {
    ResponsesSorter sorter;
    TRY(sorter.add_events(events));
    ASSIGN(const Calls calls, sorter.calls());
    const bool is_stored = std::ranges::none_of(events, says_unstored);
    std::vector<Notice> notices;
    notices.reserve(calls.size());
    for (size_t at = 0; at < calls.size(); ++at)
      notices.push_back({notice_id(calls[at].id, is_stored ? texts.at(at) : ""), texts.at(at)});

    const auto first = static_cast<size_t>(
        std::ranges::find_if(events, [&](const auto& event) { return carries_call(event.data); }) -
        events.begin());
    if (first == events.size()) return events;
    std::int64_t sequence = count_at(events[first].data, "sequence_number");
    Events out;
    std::set<size_t> told;
    for (size_t at = 0; at < events.size(); ++at) {
      const size_t call = sorter.owners[at];
      if (call == ResponsesSorter::none || texts[call].empty()) {
        out.push_back(std::move(events[at]));
      } else if (told.insert(call).second) {
        notices[call].add_events(count_at(events[at].data, "output_index"), out);
      }
    }
    for (size_t at = first; at < out.size(); ++at) {
      auto data = RawObject::parse(out[at].data);
      if (!data) continue;
      replace_calls(*data, sorter, notices);
      if (auto response = RawObject::parse(data->get("response"))) {
        replace_calls(*response, sorter, notices);
        data->set("response", response->serialize());
      }
      if (is_given(data->get("sequence_number")))
        data->set("sequence_number", std::to_string(sequence++));
      replace_data(out[at], *data);
    }
    return out;
  }

  // Codex counts only events. An SDK may take this one's response for the state so far, so it lists
  // the items that have been sent, and is not used while one of them is unfinished.
  std::string keep_alive(const Events& sent) const override {
    RawObject response;
    Strings items;
    size_t begun = 0;
    std::int64_t sequence = 0;
    for (const http::SseEvent& event : sent) {
      const auto data = RawObject::parse(event.data);
      if (!data) continue;
      response.overlay(data->get("response"));
      sequence = to_count(data->get("sequence_number"));
      if (data->text("type") == "response.output_item.added") ++begun;
      if (data->text("type") == "response.output_item.done") items.emplace_back(data->get("item"));
    }
    if (response.members().empty()) return ": keep-alive\n\n";
    if (begun > items.size()) {
      return fmt::format(
          "event: keepalive\ndata: {{\"type\":\"keepalive\",\"sequence_number\":{}}}\n\n",
          sequence);
    }
    response.set("output", join_array(items));
    response.set("status", R"("in_progress")");
    response.remove("instructions");
    if (is_given(response.get("tools"))) response.set("tools", "[]");
    return fmt::format(
        "event: response.in_progress\n"
        "data: {{\"type\":\"response.in_progress\",\"sequence_number\":{},\"response\":{}}}\n\n",
        sequence, replace_all(response.serialize(), "\n", " "));
  }
};

}  // namespace

const CallFormat& responses_calls() {
  static const ResponsesCalls format;
  return format;
}

}  // namespace paddock::llmproxy
