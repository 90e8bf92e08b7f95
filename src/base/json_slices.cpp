#include "base/json_slices.h"

#include <simdjson.h>

#include <algorithm>

#include "base/json.h"

namespace paddock {
namespace {

namespace ondemand = simdjson::ondemand;

enum class Syntax : std::uint8_t { Strict, Lenient };

// What simdjson is shown in the place of a byte that it would refuse. None of them shapes the text.
char acceptable_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if (byte < ' ') return ' ';
  const bool may_begin_number = c == 'N' || c == 'I';  // NaN, Infinity
  return byte >= 0x80 || may_begin_number ? '0' : c;
}

// simdjson reads a padded copy, so its slices are mapped back to the caller's text.
// Each method throws simdjson_error.
class Splitter {
 public:
  Splitter(std::string_view text, Syntax syntax) : text_(text), syntax_(syntax), padded_(text) {
    if (syntax == Syntax::Lenient) {
      std::transform(padded_.data(), padded_.data() + padded_.size(), padded_.data(),
                     acceptable_byte);
    }
  }

  ondemand::document document() { return parser_.iterate(padded_).value(); }

  std::string_view slice(ondemand::value value) const {
    const ondemand::json_type type = value.type();
    std::string_view raw = value.raw_json_token();
    // Later versions of simdjson give a stray word a type of its own, where 3.0 fails.
    if (raw.find_first_of("{[\"tfn-0123456789") != 0) {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    if (type == ondemand::json_type::object) raw = ondemand::object(value).raw_json();
    if (type == ondemand::json_type::array) raw = ondemand::array(value).raw_json();
    return trim(text_.substr(raw.data() - padded_.data(), raw.size()));
  }

  std::string key(ondemand::field& field) const {
    if (syntax_ == Syntax::Strict) return std::string(field.unescaped_key().value());
    const size_t opening_quote = field.key().raw() - padded_.data() - 1;
    const size_t closing_quote =
        text_.rfind('"', field.value().raw_json_token().data() - padded_.data() - 1);
    return unquoted(text_.substr(opening_quote, closing_quote + 1 - opening_quote));
  }

 private:
  std::string_view text_;
  Syntax syntax_;
  simdjson::padded_string padded_;
  ondemand::parser parser_;
};

Error invalid_json(std::string_view why) {
  return fail(Fault::Invalid, "invalid JSON: {}", why);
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

size_t members_within(ondemand::value value, size_t depth) {
  if (depth > max_json_depth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  size_t count = 0;
  const ondemand::json_type type = value.type();
  if (type == ondemand::json_type::object) {
    for (auto field : value.get_object())
      count += 1 + members_within(field.value().value(), depth + 1);
  } else if (type == ondemand::json_type::array) {
    for (auto item : value.get_array()) count += members_within(item.value(), depth + 1);
  }
  return count;
}

Result<std::vector<std::string_view>> read_items(std::string_view text, Syntax syntax) {
  try {
    Splitter splitter(text, syntax);
    ondemand::document document = splitter.document();
    std::vector<std::string_view> items;
    for (auto item : document.get_array()) items.push_back(splitter.slice(item.value()));
    return items;
  } catch (const simdjson::simdjson_error& error) {
    return invalid_json(error.what());
  }
}

Result<std::vector<Slice>> read_members(std::string_view text, Syntax syntax) {
  try {
    Splitter splitter(text, syntax);
    ondemand::document document = splitter.document();
    std::vector<Slice> slices;
    for (auto each : document.get_object()) {
      ondemand::field field = std::move(each);
      std::string key = splitter.key(field);
      slices.push_back({std::move(key), splitter.slice(field.value())});
    }
    const size_t end = slices.empty()
                           ? text.find('{') + 1
                           : slices.back().value.data() + slices.back().value.size() - text.data();
    if (trim(text.substr(end)) != "}") return invalid_json("text follows the object");
    return slices;
  } catch (const simdjson::simdjson_error& error) {
    return invalid_json(error.what());
  }
}

Result<std::string_view> read_value(std::string_view object, std::string_view key, Syntax syntax) {
  std::string_view value;
  if (!trim(object).starts_with('{')) return value;
  ASSIGN(const std::vector<Slice> slices, read_members(object, syntax));
  for (const Slice& slice : slices) {
    if (slice.key == key) value = slice.value;
  }
  return value;
}

std::string_view or_absent(const Result<std::string_view>& value) {
  return value ? *value : std::string_view();
}

}  // namespace

Result<std::vector<Slice>> split_object(std::string_view text) {
  return read_members(text, Syntax::Strict);
}

Result<std::vector<std::string_view>> split_array(std::string_view text) {
  return read_items(text, Syntax::Strict);
}

std::string_view value_at(std::string_view object, std::string_view key) {
  return or_absent(read_value(object, key, Syntax::Strict));
}

Status check_syntax(std::string_view text) {
  try {
    Splitter splitter(text, Syntax::Strict);
    ondemand::document document = splitter.document();
    if (is_well_formed(document.get_value().value(), 0)) return done;
    return invalid_json("a stray word, or nested too deeply");
  } catch (const simdjson::simdjson_error& error) {
    return invalid_json(error.what());
  }
}

bool is_given(std::string_view value) {
  return !value.empty() && value != "null";
}

bool has_content(std::string_view value) {
  if (value.starts_with('[')) return trim(value.substr(1)) != "]";
  return is_given(value) && value != "\"\"";
}

std::string join_array(const Strings& items) {
  size_t size = 2;
  for (const std::string& item : items) size += item.size() + 1;
  std::string text = "[";
  text.reserve(size);
  for (const std::string& item : items) {
    if (&item != items.data()) text += ',';
    text += item;
  }
  text += ']';
  return text;
}

std::string replace_slice(std::string_view text, std::string_view slice, std::string_view value) {
  if (slice.empty()) return std::string(text);
  const auto at = static_cast<size_t>(slice.data() - text.data());
  std::string changed;
  changed.reserve(text.size() - slice.size() + value.size());
  changed.append(text.substr(0, at)).append(value).append(text.substr(at + slice.size()));
  return changed;
}

Result<std::string_view> lenient::find_value(std::string_view object, std::string_view key) {
  return read_value(object, key, Syntax::Lenient);
}

std::string_view lenient::value_at(std::string_view object, std::string_view key) {
  return or_absent(find_value(object, key));
}

Result<std::vector<std::string_view>> lenient::split_array(std::string_view text) {
  if (!trim(text).starts_with('[')) return std::vector<std::string_view>();
  return read_items(text, Syntax::Lenient);
}

Result<size_t> lenient::count_members(std::string_view object) {
  try {
    Splitter splitter(object, Syntax::Lenient);
    ondemand::document document = splitter.document();
    return members_within(document.get_value().value(), 0);
  } catch (const simdjson::simdjson_error& error) {
    return invalid_json(error.what());
  }
}

}  // namespace paddock
