#pragma once

#include "base/result.h"
#include "base/text.h"

namespace paddock::workspace {

// Moves an unpacked layer of an image onto the tree, and obeys its whiteouts. `listing` is what GNU
// tar said of it with `-xvv --numeric-owner --quoting-style=c`, which tells the folders that it
// names from those that it implies, and has its hard links. The tree's links are followed only for
// an implied folder, and never out of the tree. Nothing else may be changing either folder.
Status merge_layer(const std::string& layer, const std::string& listing, const std::string& tree);

}  // namespace paddock::workspace
