#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "policy/endpoint.h"

namespace paddock::policy {

// [METHODS ]host[:port][/path]
struct Rule {
  Strings methods;         // none: any
  std::string host;        // a host, "*.suffix", "*" or the text of `range`
  std::uint16_t port = 0;  // 0: 80 and 443
  std::string path;        // a glob; empty: any
  std::optional<AddressRange> range;

  static Result<Rule> parse(std::string_view text);
  std::string text() const;

  // A range covers only hosts that are written as addresses.
  bool covers(const Endpoint& endpoint) const;
  bool covers_port(std::uint16_t other) const;
  bool names_many_hosts() const { return range || host.starts_with('*'); }
  // What the rule names, if that is a range or one address.
  std::optional<AddressRange> addresses() const;
  // Whether the rule can only be judged by looking at each request.
  bool needs_request() const { return !methods.empty() || !path.empty(); }

  bool operator==(const Rule&) const = default;
};

// In any case.
bool is_method(std::string_view word);

// Whether every reading of the path matches the glob. See PathReadings.
bool path_surely_matches(std::string_view pattern, std::string_view path);

}  // namespace paddock::policy
