#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "egress/secret_set.h"
#include "egress/vault.h"

namespace paddock::egress {

// Every secret that one vault has been seen to hold, prepared for searching.
class KnownSecrets {
 public:
  // Takes in what is new there, which is quick if nothing is. Null while there is no secret that is
  // long enough to be searched for.
  std::shared_ptr<const SecretSet> in(const Vault& vault);

 private:
  bool is_behind(const Vault& vault) const;
  void add_credential(const HeldCredential& credential);
  void add(std::string_view secret, const std::string& placeholder);
  void add_once(std::string_view secret, const std::string& placeholder);

  std::vector<std::shared_ptr<const void>> readings_;  // and tokens, as they were last seen
  size_t learnt_ = 0;
  std::set<std::string> digests_;  // of what is in the scrubber
  Scrubber scrubber_;
  std::shared_ptr<const SecretSet> set_;
};

}  // namespace paddock::egress
