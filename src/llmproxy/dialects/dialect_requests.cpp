// What the dialects share for reading and rebuilding requests.

#include <algorithm>

#include "llmproxy/dialects/dialect_support.h"

namespace paddock::llmproxy {
namespace {

// Each level is split anew, so a bound on depth is what keeps the cost linear.
constexpr int max_content_depth = 12;
constexpr std::string_view long_s = "\u017f";
constexpr std::string_view kelvin_sign = "\u212a";

bool is_web_address(std::string_view value) {
  if (value.starts_with("\"data:") || !has_content(value)) return false;
  std::string address = unquoted(value);
  if (address.empty()) return true;  // unreadable here, but perhaps not to the provider
  // URL parsers skip white space and controls.
  std::erase_if(address, [](unsigned char c) { return c <= ' '; });
  const std::string scheme = lower(address.substr(0, 6));
  if (!scheme.starts_with("http:") && scheme != "https:") return false;
  constexpr std::string_view file_store = "https://generativelanguage.googleapis.com/";
  if (!address.starts_with(file_store)) return true;
  const Strings path = split(address.substr(file_store.size()), "/");
  return path.size() != 3 || !is_word(path[0], "") || path[1] != "files" || !is_word(path[2], "-_");
}

// Follows only the keys that lead to content, so citations and tools' arguments are passed over.
bool holds_web_address(std::string_view value, std::string_view key, bool in_source, int depth) {
  const bool names_source =
      is_one_of(key, {"imageurl", "videourl", "audiourl", "fileurl", "fileuri", "filedata"});
  if (value.starts_with('"'))
    return (names_source || (in_source && key == "url")) && is_web_address(value);
  if (!value.starts_with('{') && !value.starts_with('[')) return false;
  if (!names_source &&
      !is_one_of(key, {"content", "parts", "output", "source", "file", "functionresponse"}))
    return false;
  if (depth > max_content_depth) return true;
  if (value.starts_with('[')) {
    return std::ranges::any_of(items_of(value), [&](std::string_view item) {
      return holds_web_address(item, key, in_source, depth + 1);
    });
  }
  const auto slices = split_object(value);
  return !slices || std::ranges::any_of(*slices, [&](const Slice& slice) {
    return holds_web_address(slice.value, fold_key(slice.key), names_source || key == "source",
                             depth + 1);
  });
}

std::string strip_markers(std::string_view value, int depth) {
  if (depth > max_content_depth || value.starts_with('"') ||
      !may_spell(value, {"cache_control\"", "prompt_cache_breakpoint\""})) {
    return std::string(value);
  }
  if (value.starts_with('[')) {
    Strings items;
    for (const std::string_view item : items_of(value))
      items.push_back(strip_markers(item, depth + 1));
    return join_array(items);
  }
  auto object = RawObject::parse(value);
  if (!object) return std::string(value);
  object->remove("cache_control");
  object->remove("prompt_cache_breakpoint");
  for (const char* key : {"content", "output", "source", "tool_calls", "tool_references"}) {
    const std::string_view inner = object->get(key);
    if (!inner.empty()) object->set(key, strip_markers(inner, depth + 1));
  }
  return object->serialize();
}

bool spells(std::string_view text, Words words) {
  if (!std::ranges::all_of(words, [](std::string_view word) { return word.ends_with('"'); })) {
    const std::string small = lower(text);
    return std::ranges::any_of(words, [&](std::string_view word) { return contains(small, word); });
  }
  for (size_t at = text.find('"', 1); at != std::string::npos; at = text.find('"', at + 1)) {
    if (text[at - 1] == '\\') continue;
    for (const std::string_view word : words) {
      if (at + 1 >= word.size() &&
          equal_ignoring_case(text.substr(at + 1 - word.size(), word.size()), word))
        return true;
    }
  }
  return false;
}

// A request can name any number, and each is looked for among the others. Past this many, one
// name stands for the rest, and only a rule that allows everything matches it.
void note_name(Strings& names, std::string_view name) {
  constexpr size_t max_names = 64;
  std::string shown = label(name);
  if (contains(names, shown)) return;
  if (names.size() < max_names) {
    names.push_back(std::move(shown));
  } else if (names.size() == max_names) {
    names.emplace_back("(more)");
  }
}

}  // namespace

bool is_one_of(std::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}

std::string fold_key(std::string_view key) {
  std::string folded = lower(replace_all(replace_all(key, long_s, "s"), kelvin_sign, "k"));
  std::erase(folded, '_');
  return folded;
}

Result<Fields> Fields::parse(std::string_view object) {
  Fields fields;
  if (!is_given(object)) return fields;
  ASSIGN(const std::vector<Slice> slices, split_object(object));
  for (const Slice& slice : slices) {
    if (!fields.slices_.emplace(fold_key(slice.key), slice).second) {
      return fail(Fault::Invalid, "the body has \"{}\" twice", label(slice.key));
    }
  }
  return fields;
}

Result<Fields> Fields::parse_body(std::string_view body) {
  TRY(check_syntax(body));
  return parse(body);
}

std::string_view Fields::get(std::string_view key) const {
  const auto found = slices_.find(fold_key(key));
  return found == slices_.end() ? std::string_view() : found->second.value;
}

std::string_view Fields::exactly(std::string_view key) const {
  return spelling(key) == key ? get(key) : std::string_view();
}

std::string Fields::spelling(std::string_view key) const {
  const auto found = slices_.find(fold_key(key));
  return found == slices_.end() ? std::string(key) : found->second.key;
}

Values items_of(std::string_view value) {
  if (!is_given(value)) return {};
  if (!value.starts_with('[')) return {value};
  auto items = split_array(value);
  return items ? std::move(*items) : Values();
}

// Each message keeps the white space around it, so that joining them by commas gives the body back.
Result<store::RequestParts> cut_around(std::string_view body, std::string_view list) {
  if (!is_given(list)) return store::RequestParts{body, {}, {}};
  const Values items = items_of(list);
  if (items.size() > max_messages) return fail(Fault::TooLarge, "over {} messages", max_messages);
  store::RequestParts parts;
  size_t at = list.data() - body.data() + (list.starts_with('[') ? 1 : 0);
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

bool may_spell(std::string_view text, Words words) {
  if (spells(text, words) || contains(text, long_s)) return true;
  for (size_t at = text.find("\\u0"); at != std::string::npos; at = text.find("\\u0", at + 1)) {
    if (is_one_of(text.substr(at + 3, 2), {"04", "05", "06", "07", "17"})) return true;
  }
  return false;
}

void note_url_input(ModelRequest& request, std::string_view value) {
  // One look clears almost every message.
  if (!may_spell(value, {"file_id\"", "uri\"", "url\"", "_reference\"", "data\""})) return;
  if (may_spell(value, {"file_id\"", "fileuri\"", "file_uri\"", "item_reference\""}))
    request.reads_stored_input = true;
  // Within a string a quote is escaped, so these match keys and hardly any prose.
  if (may_spell(value, {"url\"", "uri\"", "file_data\"", "filedata\""}) &&
      holds_web_address(trim(value), "content", false, 0)) {
    note_hosted_tool(request, "url_input");
  }
}

void note_hosted_tool(ModelRequest& request, std::string_view name) {
  note_name(request.hosted_tools, name.empty() ? "unknown" : name);
}

void note_other_model(ModelRequest& request, std::string_view name) {
  if (!name.empty() && name != request.model) note_name(request.other_models, name);
}

std::optional<std::int64_t> output_cap(std::int64_t cap, std::string_view choices) {
  if (cap <= 0) return std::nullopt;
  const std::int64_t times = std::max<std::int64_t>(to_count(choices), 1);
  return cap > max_count / times ? max_count : cap * times;
}

std::string without_cache_markers(std::string_view message) {
  return strip_markers(trim(message), 0);
}

Result<std::string> with_member(std::string_view object, std::string_view key, std::string value) {
  ASSIGN(const Fields fields, Fields::parse(object));
  ASSIGN(RawObject changed, RawObject::parse(object));
  changed.set(fields.spelling(key), std::move(value));
  return changed.serialize();
}

}  // namespace paddock::llmproxy
