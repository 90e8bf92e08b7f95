#pragma once

#include <span>

#include "workspace/objects/table.h"

// Between an object's bytes and its frames.

namespace paddock::workspace {

// The chain is not empty. The bytes are checked against their hash.
Result<std::string> unpack_chain(std::span<const ObjectTable::Link> chain);
// As a difference if `similar` names an object and that saves enough, and otherwise whole.
Status write_object(ObjectTable& table, const Hash& hash, std::string_view bytes,
                    const Hash& similar);

}  // namespace paddock::workspace
