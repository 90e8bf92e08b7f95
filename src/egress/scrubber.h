#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"

namespace paddock::egress {

// Replaces secrets in a stream of bytes, however it is split. Only a tail that could be the start
// of a secret is held back.
class Scrubber {
 public:
  // A secret that is not distinctive is ignored.
  void add(std::string_view secret, std::string replacement);

  // The bytes that can be released now; with `last`, all that remain.
  std::string feed(std::string_view bytes, bool last);

 private:
  struct Pattern {
    Secret secret;
    std::string replacement;
  };

  size_t undecided_from(std::string_view text) const;

  std::vector<Pattern> patterns_;  // the longest first
  std::string held_;
};

}  // namespace paddock::egress
