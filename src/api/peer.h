#pragma once

#include <string>

#include "base/result.h"

namespace paddock::api {

// The owner whose sandboxes the peer of a control connection may use.
Result<std::string> identify_peer(int socket);

}  // namespace paddock::api
