#pragma once

#include "api/ports/pages.h"

// The names that getHost() gives, PORT-ID.DOMAIN. A sandbox's id is no secret, so the domain of
// one whose ports are public begins with a key, which opens those ports and nothing else.

namespace paddock::e2b {

// For the replies to create and connect.
std::string domain_for(const config::DaemonConfig& config, const Record& sandbox,
                       const api::Identity& key, bool is_public);

// The proxy's listener, on which E2B's passes count too: that key, and the traffic token.
class Hosts final : public api::ports::Pages {
 public:
  using Pages::Pages;

 private:
  Task<Result<std::optional<api::ports::Pass>>> take_other_pass(const api::ports::PageName& page,
                                                                http::Request& request) override;
};

// Removes E2B's headers from a request that is to go to a server of that sandbox.
Task<> withhold_tokens(api::Backend& backend, std::string sandbox, http::Headers& headers);

}  // namespace paddock::e2b
