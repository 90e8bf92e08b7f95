#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/endpoint.h"

namespace paddock::policy {

// [METHODS ]host[:port][/path]
struct Rule {
  Strings methods;         // none: any
  std::string host;        // a host, "*.suffix" or "*"
  std::uint16_t port = 0;  // 0: 80 and 443
  std::string path;        // a glob; empty: any

  static Result<Rule> parse(std::string_view text);
  std::string text() const;

  bool covers(const Endpoint& endpoint) const;
  // Whether the rule can only be judged by looking at each request.
  bool needs_request() const { return !methods.empty() || !path.empty(); }

  bool operator==(const Rule&) const = default;
};

// Servers disagree on what an unusual path means, so a path is judged in two ways: a grant needs
// every reading to match, and a refusal any.
bool path_surely_matches(std::string_view pattern, std::string_view path);
bool path_may_match(std::string_view pattern, std::string_view path);

}  // namespace paddock::policy
