#include "llmproxy/raw_json.h"

#include <simdjson.h>

#include "base/json.h"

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

}  // namespace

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
    return slices;
  } catch (const simdjson::simdjson_error& error) {
    return invalid(error);
  }
}

Result<RawObject> RawObject::parse(std::string_view text) {
  ASSIGN(std::vector<Slice> slices, split_object(text));
  RawObject object;
  for (Slice& slice : slices) {
    object.members_.push_back({std::move(slice.key), std::string(slice.value)});
  }
  return object;
}

std::string_view RawObject::get(std::string_view key) const {
  for (const Member& member : members_) {
    if (member.key == key) return member.value;
  }
  return {};
}

std::string RawObject::text(std::string_view key) const {
  const auto value = parse_json(get(key));
  return value && value->is_string() ? std::string(value->get_string()) : std::string();
}

std::string& RawObject::slot(std::string_view key) {
  for (Member& member : members_) {
    if (member.key == key) return member.value;
  }
  return members_.emplace_back(Member{std::string(key), ""}).value;
}

void RawObject::set(std::string_view key, std::string value) {
  slot(key) = std::move(value);
}

void RawObject::remove(std::string_view key) {
  std::erase_if(members_, [&](const Member& member) { return member.key == key; });
}

void RawObject::append(std::string_view key, std::string_view string) {
  if (!string.starts_with('"')) return;
  std::string& value = slot(key);
  if (!value.starts_with('"')) value = "\"\"";
  value.pop_back();
  value += string.substr(1);
}

std::string RawObject::serialize() const {
  Strings pairs;
  for (const Member& member : members_) {
    pairs.push_back(fmt::format("{}:{}", to_text(Json(member.key)), member.value));
  }
  return fmt::format("{{{}}}", join(pairs, ","));
}

}  // namespace paddock::llmproxy
