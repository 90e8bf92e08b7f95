#pragma once

#include "s3/object_store.h"
#include "store/database.h"

// The files that a jail keeps in the bucket through presigned URLs. An imported sandbox gets
// copies, so that it and its original never change each other's.

namespace paddock::transfer {

// The names, under the files of the sandbox `id`, for which its timeline shows a URL.
Result<Strings> presigned_names(store::Database& database, const std::string& id);

// Copies all that is under one prefix to another, or nothing. Keys that may not list the bucket
// copy those of `known` that exist.
// Returns how many it has copied.
Task<Result<size_t>> copy_stored_files(const Facilities& facilities, s3::ObjectName from,
                                       s3::ObjectName to, Strings known);

// Says on an imported sandbox's timeline, and in the log, that no file came from the bucket.
Task<> note_files_left_behind(const Facilities& facilities, std::string id);

}  // namespace paddock::transfer
