#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

// JSON as slices of its text, so that what is passed on keeps its escapes and every digit. Nothing
// here checks the syntax: text that is not JSON gives slices that mean nothing.

namespace paddock::mcp {

struct Member {
  std::string key;
  std::string_view value;
};

std::vector<Member> members_of(std::string_view object);
std::vector<std::string_view> items_of(std::string_view array);

// The last member of that name; empty where there is none.
std::string_view slice_of(std::string_view object, std::string_view key);

// `text` with `value` in the place of `slice`, which lies within it.
std::string splice(std::string_view text, std::string_view slice, std::string_view value);

// How many members there are at all depths together.
size_t count_members(std::string_view text);

}  // namespace paddock::mcp
