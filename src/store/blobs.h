#pragma once

#include <string>
#include <string_view>

#include "store/database.h"

namespace paddock::store {

// Stores bytes once for each row of `histories`, compressed. `similar` may name a blob that they
// differ from only a little, and then only the difference takes space.
Result<std::int64_t> put_blob(Database& database, std::int64_t history, std::string_view bytes,
                              MaybeNumber similar);

Result<std::string> get_blob(Database& database, std::int64_t id);

}  // namespace paddock::store
