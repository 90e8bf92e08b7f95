#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/rule.h"

namespace paddock::egress {

struct SshHostKey {
  policy::Endpoint endpoint;
  std::string blob;

  bool operator==(const SshHostKey&) const = default;
};

// The keys that the text of a known_hosts file gives for `hosts`, in which no port means 22,
// without those that it revokes. A wildcard among `hosts` finds only the names that are written
// out. Unreadable lines are skipped, as ssh skips them, and so is @cert-authority.
std::vector<SshHostKey> find_host_keys(std::string_view known_hosts,
                                       const std::vector<policy::Rule>& hosts);

// The text of a known_hosts file with these keys alone.
std::string format_known_hosts(const std::vector<SshHostKey>& keys);

}  // namespace paddock::egress
