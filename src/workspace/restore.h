#pragma once

#include <functional>
#include <string>
#include <vector>

#include "workspace/manifest.h"

// Writing trees out. No link is ever followed.

namespace paddock::workspace {

class Lookout;

// A file's name while it is written. An interruption leaves one at most, which the next try
// replaces.
inline constexpr const char* incoming = ".paddock-incoming";

// Gives the bytes of `change.after`.
using Fetch = std::function<Status(const Change& change, const Sink& sink)>;

Fetch fetch_from(ContentStore& content);

// Relative, with no empty, "." or ".." part.
bool is_plain_path(const std::string& path);

// Makes each path under `root` what its `after` says, whatever is there now; the changes are in
// compare()'s order, and may be any part of its result. `root` and missing parents are created. A
// file is put in place in one step, so an interruption leaves each one old or new, and doing it
// again finishes the job. A folder that is to go stays if it holds anything that was not listed;
// if a file is to take its place, it is renamed to NAME.left-out, which `set_aside` gets.
// An unsound path, or one whose parent is a link, is an error. All is on disk when this returns.
// With a `lookout`, the files that it spares stay as they are.
Status write_changes(const std::string& root, const std::vector<Change>& changes,
                     const Fetch& fetch, Lookout* lookout = nullptr, Strings* set_aside = nullptr);

// Renames it to NAME.ENDING, or NAME.2.ENDING and so on, and returns what was added to its name.
Result<std::string> rename_aside(int parent, const std::string& name, std::string_view ending);

// Takes `root` from the tree `now`, as which it was just captured, to the tree `wanted`.
Status restore(ContentStore& content, const std::string& root, const Hash& now, const Hash& wanted);

}  // namespace paddock::workspace
