#include "policy/credential_scope.h"

#include <algorithm>

#include "policy/decision.h"
#include "policy/url.h"

namespace paddock::policy {

bool covers_path(const Credential& credential, std::string_view path) {
  const auto matches = [&](const std::string& glob) { return path_surely_matches(glob, path); };
  return credential.paths.empty() || std::ranges::any_of(credential.paths, matches);
}

Strings credentials_for_request(const Profile& profile, const Endpoint& endpoint, bool tls,
                                std::string_view target) {
  Strings names;
  for (const auto& [name, credential] : profile.credentials) {
    if (tls && credential.is_for_http() && covers(credential.hosts, endpoint) &&
        covers_path(credential, target.substr(0, target.find('?')))) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace paddock::policy
