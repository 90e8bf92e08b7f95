#pragma once

#include <string>

#include "policy/credential.h"

namespace paddock::egress {

// The well-known start of a key, if it has one. SDKs choose how to send a key, or refuse it, by
// this.
std::string known_prefix_of(std::string_view secret);

// What a jail holds in a secret's place: stable for a sandbox and different for each.
struct Placeholders {
  // For AWS, the key id.
  std::string given;
  // The same with only the profile's prefix, which an agent may have saved from an earlier jail.
  std::string plain;
  std::string aws_secret;

  // `secret` lends only its public shape: a well-known prefix, or that of a JSON Web Token.
  static Placeholders make(const std::string& seed, const std::string& name,
                           const policy::Credential& rules, std::string_view secret);

  bool include(std::string_view text) const { return text == given || text == plain; }
};

std::string base64url(std::string_view bytes);

}  // namespace paddock::egress
