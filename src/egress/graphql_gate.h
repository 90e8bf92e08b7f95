#pragma once

#include "http/allowance.h"

namespace paddock::egress {

// Whether the text is a JSON request whose document has only queries and fragments. What servers
// could read in two ways is not.
bool is_graphql_read(std::string_view body);

// Reads the whole request. With Fault::Denied it may do more than read, and can still be sent.
Task<Status> check_graphql_read(http::Request& request, http::Allowance::Share& counted);

}  // namespace paddock::egress
