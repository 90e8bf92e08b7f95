#include "policy/rule.h"

#include <algorithm>

namespace paddock::policy {
namespace {

Result<Strings> parse_methods(std::string_view text) {
  const Strings known = split(
      "get head post put patch delete options trace query propfind proppatch mkcol copy move lock "
      "unlock report",
      " ");
  Strings methods;
  for (const std::string& word : split(lower(text), ", \t")) {
    if (!contains(known, word)) {
      const auto guess = nearest(word, known);
      return fail(Fault::Invalid, "\"{}\" is not an HTTP method; {}", word,
                  guess ? fmt::format("did you mean {}?", upper(*guess))
                        : "a rule names one host, as in \"GET,HEAD example.com/docs/**\"");
    }
    methods.push_back(upper(word));
  }
  return methods;
}

Result<std::string> parse_host_pattern(std::string_view host) {
  if (host == "*") return std::string("*");
  const bool wildcard = host.starts_with("*.");
  if (wildcard) host.remove_prefix(2);
  if (contains(host, "*") || host.starts_with('.')) {
    return fail(Fault::Invalid, R"(a wildcard stands only at the start, as in "*.example.com")");
  }
  ASSIGN(const std::string name, normalize_host(host));
  if (wildcard && Address::parse(name)) return fail(Fault::Invalid, "an address takes no wildcard");
  return wildcard ? "*." + name : name;
}

std::string_view without_final_slash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

bool path_matches(std::string_view pattern, std::string_view path) {
  pattern = without_final_slash(pattern);
  path = without_final_slash(path);
  return matches_glob(pattern, path) ||
         (pattern.ends_with("/**") && matches_glob(pattern.substr(0, pattern.size() - 3), path));
}

// Whether some server could read a ".." into the path, or cut it short.
bool may_climb(std::string_view path) {
  const std::string decoded = percent_decode(percent_decode(path));
  return contains(split(decoded, "/\\;"), "..") || decoded.find('\0') != std::string::npos;
}

}  // namespace

Result<Rule> Rule::parse(std::string_view text) {
  Rule rule;
  text = trim(text);
  if (const size_t space = text.find_last_of(" \t"); space != std::string_view::npos) {
    ASSIGN(rule.methods, parse_methods(text.substr(0, space)));
    text.remove_prefix(space + 1);
  }
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    if (!contains(Strings{"http", "https"}, lower(text.substr(0, end)))) {
      return fail(Fault::Invalid, R"(leave out "{}://" and name the port, as in "example.com:22")",
                  text.substr(0, end));
    }
    text.remove_prefix(end + 3);
  }
  if (text.find_first_of("?#") != std::string_view::npos) {
    return fail(Fault::Invalid, "a rule does not look at the query; remove all from '?' or '#' on");
  }
  const size_t slash = std::min(text.find('/'), text.size());
  if (contains(text.substr(0, slash), "@")) {
    return fail(Fault::Invalid,
                "a rule takes no user or password; declare one under [credentials]");
  }
  ASSIGN(const Endpoint endpoint, split_host_and_port(text.substr(0, slash)));
  ASSIGN(rule.host, parse_host_pattern(endpoint.host));
  rule.port = endpoint.port;
  rule.path = text.substr(slash);
  if (rule.path == "/" || rule.path == "/**") rule.path.clear();
  if (rule.path.ends_with('/')) {
    return fail(Fault::Invalid, R"(write "{0}**" for all beneath that path, or "{1}" for it alone)",
                rule.path, without_final_slash(rule.path));
  }
  if (may_climb(rule.path)) return fail(Fault::Invalid, R"(write the path without "..")");
  if (!rule.path.empty() && Address::parse(rule.host) && parse_number(rule.path.substr(1))) {
    return fail(Fault::Invalid, "a rule names one host or address, not a range");
  }
  return rule;
}

std::string Rule::text() const {
  return fmt::format("{}{}{}{}", join(methods, ","), methods.empty() ? "" : " ",
                     format_endpoint(host, port), path);
}

bool Rule::covers(const Endpoint& endpoint) const {
  const bool port_matches =
      port == 0 ? endpoint.port == 80 || endpoint.port == 443 : endpoint.port == port;
  if (!port_matches) return false;
  if (!host.starts_with('*')) return endpoint.host == host;
  return endpoint.host.ends_with(std::string_view(host).substr(1));
}

bool path_surely_matches(std::string_view pattern, std::string_view path) {
  if (pattern.empty() || pattern == "/**") return true;
  return !may_climb(path) && path_matches(pattern, path) &&
         path_matches(normalize_url_path(pattern), normalize_url_path(path));
}

bool path_may_match(std::string_view pattern, std::string_view path) {
  return pattern.empty() || may_climb(path) || path_matches(pattern, path) ||
         path_matches(lower(normalize_url_path(pattern)),
                      lower(normalize_url_path(percent_decode(path))));
}

}  // namespace paddock::policy
