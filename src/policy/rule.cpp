#include "policy/rule.h"

#include <algorithm>

#include "policy/path.h"

namespace paddock::policy {
namespace {

const Strings& known_methods() {
  static const Strings known = split(
      "get head post put patch delete options trace query propfind proppatch mkcol copy move lock "
      "unlock report",
      " ");
  return known;
}

Result<Strings> parse_methods(std::string_view text) {
  const Strings& known = known_methods();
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

// Takes "10.2.0.0/16", "fd00::/8", "[fd00::/8]" or "[fd00::]/8" from the start of the text.
// "10.2.3.4/1/items" is left alone, as an address with a path: no range starts there.
Result<std::optional<AddressRange>> take_range(std::string_view& text) {
  const size_t slash = std::min(text.find('/'), text.size());
  std::string_view base = text.substr(0, slash);
  const bool opened = base.starts_with('[');
  const bool encloses = opened && !base.ends_with(']');
  if (opened) base = base.substr(1, base.size() - (encloses ? 1 : 2));
  if (slash == text.size() || !Address::parse(base)) return std::nullopt;

  const size_t end = std::min(text.find_first_of(":/]", slash + 1), text.size());
  const std::string_view bits = text.substr(slash + 1, end - slash - 1);
  std::string_view rest = text.substr(end);
  const auto range = AddressRange::parse(fmt::format("{}/{}", base, bits));
  if (!(range && range->is_aligned()) && !encloses &&
      (!parse_number(bits) || rest.starts_with('/'))) {
    return std::nullopt;
  }
  if (!range) return range.error();
  if (!range->is_aligned()) {
    return fail(Fault::Invalid, R"(write that range as "{}"; for a path, name a port before it)",
                range->aligned().text());
  }
  if (encloses && rest.starts_with(']')) rest.remove_prefix(1);
  if ((encloses && end + rest.size() == text.size()) || rest.find_first_not_of(":/") == 0) {
    return fail(Fault::Invalid, R"(write a range with a port like "[fd00::/8]:443")");
  }
  text = rest;
  return *range;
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
  ASSIGN(rule.range, take_range(text));
  const size_t slash = std::min(text.find('/'), text.size());
  if (contains(text.substr(0, slash), "@")) {
    return fail(Fault::Invalid,
                "a rule takes no user or password; declare one under [credentials]");
  }
  ASSIGN(const Endpoint endpoint, split_host_and_port(text.substr(0, slash)));
  if (rule.range && endpoint.host.empty()) {
    rule.host = rule.range->text();
  } else if (rule.range) {
    return fail(Fault::Invalid, R"(write a range with a port like "10.2.0.0/16:5432")");
  } else {
    ASSIGN(rule.host, parse_host_pattern(endpoint.host));
  }
  rule.port = endpoint.port;
  rule.path = text.substr(slash);
  if (rule.path == "/" || rule.path == "/**") rule.path.clear();
  if (rule.path.ends_with('/')) {
    return fail(Fault::Invalid, R"(write "{0}**" for all beneath that path, or "{1}" for it alone)",
                rule.path, rule.path.substr(0, rule.path.size() - 1));
  }
  if (PathReadings(rule.path).is_unbounded()) {
    return fail(Fault::Invalid, R"(write the path without ".." and without layers of escapes)");
  }
  // Rules are stored as text, and "::ffff:10.0.0.0/8/x" must not come back as a range.
  const std::string place = format_endpoint(rule.host, rule.port) + rule.path;
  std::string_view stored = place;
  if (const auto reread = take_range(stored); !reread || *reread != rule.range) {
    return fail(Fault::Invalid, "that path would read as a range; name a port before it");
  }
  return rule;
}

std::string Rule::text() const {
  return fmt::format("{}{}{}{}", join(methods, ","), methods.empty() ? "" : " ",
                     format_endpoint(host, port), path);
}

bool Rule::covers(const Endpoint& endpoint) const {
  if (!covers_port(endpoint.port)) return false;
  if (range) {
    const auto address = Address::parse(endpoint.host);
    return address && range->contains(*address);
  }
  if (!host.starts_with('*')) return endpoint.host == host;
  return endpoint.host.ends_with(std::string_view(host).substr(1));
}

bool Rule::covers_port(std::uint16_t other) const {
  return port == 0 ? other == 80 || other == 443 : other == port;
}

std::optional<AddressRange> Rule::addresses() const {
  if (const auto address = Address::parse(host)) return AddressRange{*address};
  return range;
}

bool is_method(std::string_view word) {
  return contains(known_methods(), lower(word));
}

bool path_surely_matches(std::string_view pattern, std::string_view path) {
  return PathReadings(path).surely_match(pattern);
}

}  // namespace paddock::policy
