#pragma once

#include "egress/vault.h"

namespace paddock::plan {

// What a start says about keys that are missing or have expired, with each credential's advice.
Strings notices_of_keys(const egress::Vault& vault, bool has_placeholders);

}  // namespace paddock::plan
