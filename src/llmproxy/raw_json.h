#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "base/text.h"

// JSON taken apart one level at a time, as slices of the original text. What is put together again
// keeps its key order, its escapes and every digit of its numbers.

namespace paddock::llmproxy {

Result<std::vector<std::string_view>> split_array(std::string_view text);
std::string join_array(const Strings& items);

// Splitting passes over what lies deeper. This looks at all of it, and builds nothing.
Status check_syntax(std::string_view text);

bool is_given(std::string_view value);     // neither absent nor null
bool has_content(std::string_view value);  // nor an empty string or list

class RawObject {
 public:
  struct Member {
    std::string key;
    std::string value;  // JSON
  };

  // Of a key that repeats the last value counts, as it does for the SDKs.
  static Result<RawObject> parse(std::string_view text);

  std::string_view get(std::string_view key) const;  // JSON; empty where absent
  std::string text(std::string_view key) const;      // a string's content; else empty
  void set(std::string_view key, std::string value);
  void remove(std::string_view key);
  // Adds the content of one JSON string to the end of the member's.
  void append(std::string_view key, std::string_view string);
  // Copies those members of another object that are not null.
  void overlay(std::string_view object);
  std::string serialize() const;

  const std::vector<Member>& members() const { return members_; }

 private:
  std::string& slot(std::string_view key);

  std::vector<Member> members_;
  std::map<std::string, size_t, std::less<>> places_;
};

struct Slice {
  std::string key;
  std::string_view value;
};
Result<std::vector<Slice>> split_object(std::string_view text);

}  // namespace paddock::llmproxy
