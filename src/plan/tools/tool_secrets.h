#pragma once

#include "secrets/catalogue.h"

namespace paddock::plan {

// Searches a script or a file of settings for what must keep it from a jail.
class KeySpotter {
 public:
  explicit KeySpotter(const policy::SecretRules& rules)
      : catalogue_(rules.mask ? secrets::Catalogue::with(rules) : nullptr) {}

  // A key of a known shape, a password in a URL, or a literal value for a name like API_TOKEN.
  bool finds_one_in(std::string_view text) const;

 private:
  std::shared_ptr<const secrets::Catalogue> catalogue_;  // null if the profile masks nothing
};

}  // namespace paddock::plan
