#pragma once

#include "store/database.h"

namespace paddock::store {

// Refuses, before anything is written, a file of another program or of a later release.
Status check_schema(Database& database);

// Gives an empty file today's schema, and any other the migrations that it lacks, each in a
// transaction of its own.
Status migrate(Database& database);

}  // namespace paddock::store
