#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// JSON taken apart one level at a time, as slices of the original text. What is put together again
// keeps its key order, its escapes and every digit of its numbers.

namespace paddock::llmproxy {

Result<std::vector<std::string_view>> split_array(std::string_view text);

class RawObject {
 public:
  struct Member {
    std::string key;
    std::string value;  // JSON
  };

  static Result<RawObject> parse(std::string_view text);

  std::string_view get(std::string_view key) const;  // JSON; empty where absent
  std::string text(std::string_view key) const;      // a string's content; else empty
  void set(std::string_view key, std::string value);
  void remove(std::string_view key);
  // Adds the content of one JSON string to the end of the member's.
  void append(std::string_view key, std::string_view string);
  std::string serialize() const;

  const std::vector<Member>& members() const { return members_; }

 private:
  std::string& slot(std::string_view key);

  std::vector<Member> members_;
};

struct Slice {
  std::string key;
  std::string_view value;
};
Result<std::vector<Slice>> split_object(std::string_view text);

}  // namespace paddock::llmproxy
