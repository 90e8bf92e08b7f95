#pragma once

#include <vector>

#include "workspace/capture.h"
#include "workspace/manifest.h"

// The times of files that come back from a checkpoint, chosen so that make rebuilds what it should.
// They get the present time, which outdates any product that no checkpoint holds, and keep the
// order that the checkpoint's ledger shows, so that a product that was stale stays so.

namespace paddock::workspace {

// For a tree that has been written whole.
Status set_times_of_tree(ContentStore& content, const Scope& scope, const Hash& ledger);

// For some of its files. A product among them gets its old time instead, since a source that was
// newer than it may not be among them.
Status set_times_of_changes(ContentStore& content, const Scope& scope, const Hash& ledger,
                            const std::vector<Change>& written);

}  // namespace paddock::workspace
