#pragma once

#include "base/secret.h"
#include "http/client.h"
#include "policy/credential.h"
#include "sandbox/facilities.h"

namespace paddock::triggers {

// Read afresh, so that a changed file counts at once.
Task<Result<Secret>> read_secret(const Facilities& facilities, policy::Source source);

// One try: Slack's calls must each wait their turn, and a result is tried for far longer. The body
// is JSON unless the headers name another type.
Task<Result<http::Reply>> post_json(const Facilities& facilities, std::string url,
                                    http::Headers headers, std::string body);

}  // namespace paddock::triggers
