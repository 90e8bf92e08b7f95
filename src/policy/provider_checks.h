#pragma once

#include <map>
#include <string>

#include "policy/profile.h"

namespace paddock::policy {

class TomlTable;

// What `paddock doctor --provider` sends to one provider. In the URL, the model and the headers,
// ${NAME} and ${NAME:-OTHERWISE} are the jail's variables. It applies where none of those is unset.
struct ProviderCheck {
  std::string url;  // the model goes in the place of @MODEL@, or else in the body
  std::string model;
  StringMap headers;
  StringMap body;  // each member's JSON; "@TEXT@" is the user's one message
  Strings needs;   // further variables that must be set

  bool operator==(const ProviderCheck&) const = default;
};

using ProviderChecks = std::map<std::string, ProviderCheck>;

// The built-in ones, with what these valid layers add or change under [llm.checks].
ProviderChecks provider_checks(const std::vector<Layer>& layers);

// Notes what is wrong with the key `checks` of [llm]. No jail needs it, so a Profile keeps none.
void check_provider_checks(TomlTable& llm);

}  // namespace paddock::policy
