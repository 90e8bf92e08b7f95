#include "llmproxy/raw_json.h"

#include <simdjson.h>

namespace paddock::llmproxy {
namespace {

namespace ondemand = simdjson::ondemand;

// simdjson reads a padded copy, so its slices are mapped back to the caller's text.
class Splitter {
 public:
  explicit Splitter(std::string_view text) : text_(text), padded_(text) {}

  ondemand::document document() { return parser_.iterate(padded_).value(); }

  std::string_view slice(ondemand::value value) const {
    const ondemand::json_type type = value.type();
    std::string_view raw = value.raw_json_token();
    if (type == ondemand::json_type::object) raw = ondemand::object(value).raw_json();
    if (type == ondemand::json_type::array) raw = ondemand::array(value).raw_json();
    return trim(text_.substr(raw.data() - padded_.data(), raw.size()));
  }

 private:
  std::string_view text_;
  simdjson::padded_string padded_;
  ondemand::parser parser_;
};

Error invalid(const simdjson::simdjson_error& error) {
  return fail(Fault::Invalid, "invalid JSON: {}", error.what());
}

bool is_well_formed(ondemand::value value, size_t depth) {
  if (depth > max_json_depth) return false;
  const ondemand::json_type type = value.type();
  if (type == ondemand::json_type::object) {
    for (auto field : value.get_object()) {
      if (!is_well_formed(field.value().value(), depth + 1)) return false;
    }
  } else if (type == ondemand::json_type::array) {
    for (auto item : value.get_array()) {
      if (!is_well_formed(item.value(), depth + 1)) return false;
    }
  } else if (type != ondemand::json_type::string) {
    // Numbers are not converted: one may have more digits than any type holds.
    const std::string_view token = trim(value.raw_json_token());
    return token == "true" || token == "false" || token == "null" ||
           token.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  }
  return true;
}

}  // namespace

Status check_syntax(std::string_view text) {
  try {
    Splitter splitter(text);
    ondemand::document document = splitter.document();
    if (is_well_formed(document.get_value().value(), 0)) return done;
    return fail(Fault::Invalid, "invalid JSON: a stray word, or nested too deeply");
  } catch (const simdjson::simdjson_error& error) {
    return invalid(error);
  }
}

std::string join_array(const Strings& items) {
  return fmt::format("[{}]", join(items, ","));
}

bool is_given(std::string_view value) {
  return !value.empty() && value != "null";
}

bool has_content(std::string_view value) {
  if (value.starts_with('[')) return trim(value.substr(1)) != "]";
  return is_given(value) && value != "\"\"";
}

Result<std::vector<std::string_view>> split_array(std::string_view text) {
  try {
    Splitter splitter(text);
    ondemand::document document = splitter.document();
    std::vector<std::string_view> items;
    for (auto item : document.get_array()) items.push_back(splitter.slice(item.value()));
    return items;
  } catch (const simdjson::simdjson_error& error) {
    return invalid(error);
  }
}

Result<std::vector<Slice>> split_object(std::string_view text) {
  try {
    Splitter splitter(text);
    ondemand::document document = splitter.document();
    std::vector<Slice> slices;
    for (auto field : document.get_object()) {
      std::string key(field.unescaped_key().value());
      slices.push_back({std::move(key), splitter.slice(field.value().value())});
    }
    const size_t end = slices.empty()
                           ? text.find('{') + 1
                           : slices.back().value.data() + slices.back().value.size() - text.data();
    if (trim(text.substr(end)) != "}")
      return fail(Fault::Invalid, "invalid JSON: text follows the object");
    return slices;
  } catch (const simdjson::simdjson_error& error) {
    return invalid(error);
  }
}

Result<RawObject> RawObject::parse(std::string_view text) {
  ASSIGN(const std::vector<Slice> slices, split_object(text));
  RawObject object;
  for (const Slice& slice : slices) object.slot(slice.key) = slice.value;
  return object;
}

std::string_view RawObject::get(std::string_view key) const {
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  return members_[place->second].value;
}

std::string RawObject::text(std::string_view key) const {
  return unquoted(get(key));
}

std::string& RawObject::slot(std::string_view key) {
  const auto [place, is_new] = places_.emplace(key, members_.size());
  if (is_new) members_.push_back({std::string(key), ""});
  return members_[place->second].value;
}

void RawObject::set(std::string_view key, std::string value) {
  slot(key) = std::move(value);
}

void RawObject::remove(std::string_view key) {
  const auto place = places_.find(key);
  if (place == places_.end()) return;
  const size_t removed = place->second;
  places_.erase(place);
  members_.erase(members_.begin() + static_cast<std::ptrdiff_t>(removed));
  for (auto& [other, index] : places_) index -= index > removed ? 1 : 0;
}

void RawObject::append(std::string_view key, std::string_view string) {
  if (!string.starts_with('"')) return;
  std::string& value = slot(key);
  if (!value.starts_with('"')) value = "\"\"";
  value.pop_back();
  value += string.substr(1);
}

void RawObject::overlay(std::string_view object) {
  if (!object.starts_with('{')) return;
  const auto slices = split_object(object);
  if (!slices) return;
  for (const Slice& slice : *slices) {
    if (is_given(slice.value)) slot(slice.key) = slice.value;
  }
}

std::string RawObject::serialize() const {
  Strings pairs;
  for (const Member& member : members_) {
    pairs.push_back(fmt::format("{}:{}", to_quoted(member.key), member.value));
  }
  return fmt::format("{{{}}}", join(pairs, ","));
}

}  // namespace paddock::llmproxy
