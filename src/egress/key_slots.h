#pragma once

#include <functional>
#include <string>
#include <vector>

#include "egress/vault.h"
#include "http/message.h"

// The places in a request where a key can stand.

namespace paddock::egress {

using HostCredentials = std::map<std::string, const HeldCredential*>;

struct KeySlot {
  enum class Kind : std::uint8_t { Header, Cookie, Query };

  Kind kind = Kind::Header;
  std::string name;   // as sent
  std::string value;  // as sent; never empty

  std::string describe() const;
  // Whether the credential names this place.
  bool is_named_by(const policy::Credential& rules) const;
  // What goes on in its place, if it holds one of these placeholders: bare, and in a header also
  // after a scheme such as Bearer, or as the user or the password of Basic.
  std::optional<std::string> with_secret(const Placeholders& placeholders,
                                         std::string_view secret) const;
};

// Calls `visit` for each place that one of the credentials names or that keys usually take, and
// keeps the value that it leaves there. All other bytes stay as they are.
void visit_key_slots(http::Request& request, const HostCredentials& credentials,
                     const std::function<void(KeySlot&)>& visit);

}  // namespace paddock::egress
