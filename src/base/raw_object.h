#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace paddock {

// A JSON object to be edited, whose members keep their order and whose values keep their text.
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

}  // namespace paddock
