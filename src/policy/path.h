#pragma once

#include <string_view>

#include "base/text.h"

namespace paddock::policy {

// Servers, and the proxies before them, disagree on what an unusual path means. This holds every
// reading that some chain of them could arrive at. A grant needs all to match, and a refusal any.
class PathReadings {
 public:
  explicit PathReadings(std::string_view path);

  const std::string& as_sent() const { return readings_.front(); }
  // Whether the path could lead anywhere: it may climb with "..", or has too many readings to try.
  bool is_unbounded() const { return unbounded_; }

  // An empty pattern matches every path.
  bool surely_match(std::string_view pattern) const;
  bool may_match(std::string_view pattern) const;
  // `part` is in lower case.
  bool may_contain(std::string_view part) const;

 private:
  Strings readings_;  // the first is the path as sent
  bool unbounded_ = false;
};

}  // namespace paddock::policy
