#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/secret.h"

namespace paddock::egress {

// Replaces secrets in a stream of bytes, however it is split: as they are, or anywhere within
// base64 of either alphabet, and with any of their characters percent-encoded or escaped as in
// JSON. Only a tail that could be the start of one is held back.
//
// The cost of a byte hardly depends on the number of secrets. A copy is cheap, may go to another
// thread, and scrubs another stream for the same secrets.
class Scrubber {
 public:
  // A secret that is not distinctive is ignored. With `same_length` the replacement is cut or
  // padded to the length of what it replaces.
  void add(std::string_view secret, const std::string& replacement, bool same_length = false);
  // Whether every stream comes out as long as it went in.
  bool keeps_length() const;
  // Treats every secret as one with `same_length`.
  void keep_length() { same_length_ = true; }

  // The bytes that can be released now; with `last`, all that remain.
  std::string feed(std::string_view bytes, bool last);
  // How many of the last bytes that were fed are held back.
  size_t held() const { return held_.size(); }

 private:
  struct Patterns;

  std::shared_ptr<Patterns> patterns_;
  bool same_length_ = false;
  std::string held_;
};

}  // namespace paddock::egress
