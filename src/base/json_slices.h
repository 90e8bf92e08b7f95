#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/text.h"

// JSON taken apart one level at a time, as slices of the original text. What is put together again
// keeps its key order, its escapes and every digit of its numbers.

namespace paddock {

struct Slice {
  std::string key;
  std::string_view value;
};

Result<std::vector<Slice>> split_object(std::string_view text);
Result<std::vector<std::string_view>> split_array(std::string_view text);
// The last member of that name. Empty where there is none, or no object that can be read.
std::string_view value_at(std::string_view object, std::string_view key);

// Splitting passes over what lies deeper. This looks at all of it, and builds nothing.
Status check_syntax(std::string_view text);

bool is_given(std::string_view value);     // neither absent nor null
bool has_content(std::string_view value);  // nor an empty string or list

std::string join_array(const Strings& items);
// `text` with `value` in the place of `slice`, which lies within it. An empty slice has no place.
std::string replace_slice(std::string_view text, std::string_view slice, std::string_view value);

// These also read what common decoders forgive: invalid UTF-8 and controls in strings, broken
// escapes in keys, NaN and Infinity. To them a value of another type has no members and no items.
namespace lenient {

// The last member of that name; empty where there is none.
Result<std::string_view> find_value(std::string_view object, std::string_view key);
// The same, and also empty where the object cannot be read.
std::string_view value_at(std::string_view object, std::string_view key);
Result<std::vector<std::string_view>> split_array(std::string_view text);
// How many members an object has at all depths together, with each repeat of a key.
Result<size_t> count_members(std::string_view object);

}  // namespace lenient
}  // namespace paddock
