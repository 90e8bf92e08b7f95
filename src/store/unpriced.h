#pragma once

#include "base/text.h"
#include "store/database.h"

namespace paddock::store {

// The part of a sum of charges that is a guess.
struct Unpriced {
  Strings models;  // in order
  std::int64_t cost = 0;

  // Two columns of a query that sums charges.
  static constexpr auto columns =
      "json_group_array(DISTINCT charges.model) FILTER (WHERE NOT priced), "
      "min(total(cost) FILTER (WHERE NOT priced), 1 << 60)";
  static Unpriced in(const Row& row, int first_column);
};

// Of the caller's settled charges since `time`; with a sandbox's id, of its own alone.
Result<Unpriced> unpriced_since(Database& database, const std::string& owner,
                                const std::string& sandbox, std::int64_t time);

}  // namespace paddock::store
