#pragma once

#include "base/text.h"
#include "policy/toolchain.h"

namespace paddock::policy {

class TomlTable;

// The table [personal]: what comes along from the caller's own set-up, on a personal daemon.
struct Personal {
  bool enabled = true;
  // Globs of the caller's variables that a start is told of, so that it can find that set-up. None
  // enters the jail for being here.
  Strings variables;
  Toolchains toolchains;  // besides the shipped ones

  bool asks_for(std::string_view variable) const;
  bool operator==(const Personal&) const = default;
};

void read_personal(TomlTable& table, Personal& personal);

}  // namespace paddock::policy
