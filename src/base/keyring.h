#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "base/secret.h"
#include "base/units.h"

// Named keys in the kernel's keyring of this user in this user namespace. They outlast the user's
// processes and login sessions, but not a reboot. Containers often refuse these calls.

namespace paddock {

// Adds or replaces the key. The kernel deletes it after `lifetime`, unless it is put again.
Status put_in_keyring(const std::string& name, std::string_view value, Duration lifetime);
// Fault::NotFound if it is absent or has expired.
Result<Secret> read_from_keyring(const std::string& name);
void remove_from_keyring(const std::string& name);

}  // namespace paddock
