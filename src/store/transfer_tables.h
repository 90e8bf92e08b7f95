#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/database.h"

namespace paddock::store {

// A table that moves with its sandbox. Its letter and fields are part of the archive's format.
struct MovingTable {
  char letter;
  // For each field: 'n' a number that is not negative, 't' text, 'b' bytes, 'l' a blob's id or 'm'
  // a message's id. A capital may be NULL.
  std::string_view fields;
  const char* select;  // takes the sandbox's id
  Result<MaybeNumber> (*insert)(Database& database, const std::vector<Value>& id_and_fields);
};

// Each refers only to those before it.
std::span<const MovingTable> moving_tables();

}  // namespace paddock::store
