#pragma once

#include <vector>

#include "policy/rule.h"
#include "policy/toml_reader.h"

// Readers for the kinds of value that several of a profile's tables share.

namespace paddock::policy {

TomlTable::Accept into(Strings& list);
TomlTable::Accept rules_into(std::vector<Rule>& rules);
// Rules that name a host, with no method or path.
TomlTable::Accept hosts_into(std::vector<Rule>& rules);

Status check_variable_name(const std::string& name);
Status check_snapshot_name(const std::string& name);

// A path beneath "~/", tidied.
Result<std::string> home_path(const std::string& text);

}  // namespace paddock::policy
