#pragma once

#include "base/secret.h"
#include "http/client.h"
#include "policy/credential.h"
#include "supervisor/services.h"

namespace paddock::triggers {

using supervisor::Services;

// Read afresh, so that a changed file counts at once.
Task<Result<Secret>> read_secret(const Services& services, policy::Source source);

// One try: Slack's calls must each wait their turn, and a result is tried for far longer.
Task<Result<http::Reply>> post_json(const Services& services, std::string url,
                                    http::Headers headers, std::string body);

}  // namespace paddock::triggers
