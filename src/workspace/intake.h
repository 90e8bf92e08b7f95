#pragma once

#include <string_view>

#include "workspace/manifest.h"

// Putting one file's bytes into a content store. The node that results has no mode yet. `before`
// is what the same path last held, if that is known; it only serves to save room.

namespace paddock::workspace {

// Reads an open file from its start: no more than `size` bytes, though it may be growing.
Result<Node> store_file(ContentStore& content, int file, std::uint64_t size, const Node& before);
Result<Node> store_bytes(ContentStore& content, std::string_view bytes, const Node& before);

// Whether a file is long, and may have only been appended to since it was `before`.
bool may_have_grown(const Node& before, std::uint64_t size);
// Reads only what follows the full chunks of `before`, which it leaves in `presumed`.
Result<Node> store_end_of_file(ContentStore& content, int file, std::uint64_t size,
                               const Node& before, std::vector<Hash>& presumed);

}  // namespace paddock::workspace
