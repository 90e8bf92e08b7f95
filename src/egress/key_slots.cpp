#include "egress/key_slots.h"

#include <algorithm>

#include "base/crypto.h"

namespace paddock::egress {
namespace {

using Kind = KeySlot::Kind;
using Visit = std::function<void(KeySlot&)>;

// Servers differ on case, on escapes, on '_', '-' and '.', and on "name[]".
std::string loosely(std::string_view name) {
  std::string loose = lower(trim(replace_all(percent_decode(name), "+", " ")));
  loose.resize(std::min(loose.find('['), loose.size()));
  std::replace_if(loose.begin(), loose.end(), [](char c) { return c == '_' || c == '.'; }, '-');
  return loose;
}

Strings names_of(Kind kind, const HostCredentials& credentials) {
  Strings names;
  if (kind == Kind::Header)
    names = split("authorization x-api-key api-key x-goog-api-key private-token", " ");
  if (kind == Kind::Query) names = split("access-token private-token", " ");
  for (const auto& [name, credential] : credentials) {
    const policy::Credential& rules = credential->rules;
    const std::string& one = kind == Kind::Cookie ? rules.cookie : rules.query;
    for (const std::string& own : kind == Kind::Header ? rules.headers() : Strings{one}) {
      if (!own.empty()) names.push_back(loosely(own));
    }
  }
  return names;
}

// `text` holds NAME=VALUE pairs from `at` on.
void visit_pairs(std::string& text, size_t at, const char* separators, Kind kind,
                 const Strings& names, const Visit& visit) {
  std::string rebuilt = text.substr(0, at);
  while (at < text.size()) {
    const size_t end = std::min(text.find_first_of(separators, at), text.size());
    const std::string_view pair = std::string_view(text).substr(at, end - at);
    const size_t equals = std::min(pair.find('='), pair.size());
    KeySlot slot{kind, std::string(trim(pair.substr(0, equals))),
                 std::string(pair.substr(std::min(equals + 1, pair.size())))};
    if (!slot.value.empty() && contains(names, loosely(slot.name))) visit(slot);
    rebuilt.append(pair.substr(0, equals + 1)).append(slot.value).append(text, end, 1);
    at = end + 1;
  }
  text = std::move(rebuilt);
}

std::optional<std::string> header_with_secret(std::string_view value, const Placeholders& own,
                                              std::string_view secret) {
  if (own.include(value)) return std::string(secret);
  const std::string_view scheme = value.substr(0, value.find(' '));
  const std::string_view token = trim(value.substr(scheme.size()));
  if (!is_word(scheme, "-") || scheme.size() > 15) return std::nullopt;
  if (own.include(token)) return fmt::format("{} {}", scheme, secret);

  const auto pair = lower(scheme) == "basic" ? base64_decode(token) : std::nullopt;
  if (!pair || !contains(*pair, ":")) return std::nullopt;
  const std::string user = pair->substr(0, pair->find(':'));
  const std::string password = pair->substr(user.size() + 1);
  // The other half must not be a key too. A user may be a long id, but a filler password is short.
  const bool as_user =
      own.include(user) && (password.size() < Secret::distinctive_size || password == user);
  const bool as_password = own.include(password) && (user.size() < Secret::distinctive_size ||
                                                     known_prefix_of(user).empty());
  if (!as_user && !as_password) return std::nullopt;
  return fmt::format("{} {}", scheme,
                     base64_encode(replace_all(*pair, as_user ? user : password, secret)));
}

}  // namespace

std::string KeySlot::describe() const {
  return name +
         (kind == Kind::Header ? " header" : (kind == Kind::Cookie ? " cookie" : " query field"));
}

bool KeySlot::is_named_by(const policy::Credential& rules) const {
  if (kind == Kind::Header) return contains(rules.headers(), lower(name));
  return name == (kind == Kind::Cookie ? rules.cookie : rules.query);
}

std::optional<std::string> KeySlot::with_secret(const Placeholders& placeholders,
                                                std::string_view secret) const {
  if (kind == Kind::Header) return header_with_secret(value, placeholders, secret);
  if (kind == Kind::Query) {
    return placeholders.include(percent_decode(value)) ? std::optional(percent_encode(secret))
                                                       : std::nullopt;
  }
  const bool holds = placeholders.include(replace_all(trim(value), "\"", ""));
  return holds ? std::optional(std::string(secret)) : std::nullopt;
}

void visit_key_slots(http::Request& request, const HostCredentials& credentials,
                     const Visit& visit) {
  const Strings headers = names_of(Kind::Header, credentials);
  const Strings cookies = names_of(Kind::Cookie, credentials);
  for (auto& [name, value] : request.headers) {
    if (!value.empty() && contains(headers, loosely(name))) {
      KeySlot slot{Kind::Header, name, value};
      visit(slot);
      value = slot.value;
    } else if (equal_ignoring_case(name, "cookie")) {
      visit_pairs(value, 0, ";, \t", Kind::Cookie, cookies, visit);
    }
  }
  if (const size_t query = request.target.find('?'); query != std::string::npos) {
    visit_pairs(request.target, query + 1, "&;", Kind::Query, names_of(Kind::Query, credentials),
                visit);
  }
}

}  // namespace paddock::egress
