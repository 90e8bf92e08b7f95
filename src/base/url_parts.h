#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paddock {

// "scheme://user:password@host:port/path?query" in its parts. All but the scheme are as written:
// nothing in them is checked, decoded or resolved, and '#' is a character like any other.
struct UrlParts {
  std::string scheme;  // in lower case
  std::optional<std::string> user_info;
  std::string host_and_port;
  std::string path_and_query;

  // Nothing unless the text begins with a scheme and "://". People paste passwords without escaping
  // them, so a caller may say that fewer characters cannot be in one.
  static std::optional<UrlParts> split(std::string_view text,
                                       std::string_view never_in_password = "/?");

  bool is_http() const { return scheme == "http" || scheme == "https"; }
  std::string authority() const;
  // As a request line has it: "/" at the least.
  std::string target() const;
};

}  // namespace paddock
