#pragma once

#include <optional>
#include <string>

#include "contract/messages/audit.h"
#include "store/database.h"
#include "store/heads.h"

namespace paddock::store {

struct Verification {
  std::optional<std::string> owner;  // unset: everyone's
  std::string sandbox;               // a name or an id; empty: all, removed ones too
  Heads heads;                       // read these first, since the timelines may grow
};

// Checks the timelines of a database file of any released version, over a read-only connection of
// its own.
Result<contract::AuditReport> verify_timelines(const std::string& path, Verification wanted);

// What is first found wrong with one timeline, by itself; empty if nothing is.
Result<std::string> first_finding(Database& database, const std::string& sandbox);

}  // namespace paddock::store
