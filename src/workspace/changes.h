#pragma once

#include "contract/messages/changes.h"
#include "workspace/manifest.h"

// What diff, undo and apply all ask about a change. The paths are from the project's top.

namespace paddock::workspace {

// The .git that the path is, or lies in; otherwise empty.
std::string git_folder_of(const std::string& path);
// Whether git, an editor or the like would run what the file says.
bool runs_on_host(const std::string& path);
// Whether it is, or lies in, one of `paths`. With none, all are chosen.
bool is_chosen(const std::string& path, const Strings& paths);
// Takes "./src/" to "src", and "." to "".
Result<Strings> tidy_paths(const Strings& typed);

// Those of files and links; where a side is a folder, it counts as missing.
std::vector<Change> of_files(const std::vector<Change>& changes);
contract::ChangedFile describe(const Change& change);

std::optional<contract::Node> encode(const std::optional<Node>& node);
std::optional<Node> decode_node(const std::optional<contract::Node>& shown);

// Equal only for the same changes, down to contents and modes, in the same `context`.
std::string fingerprint(const std::vector<Change>& changes, const Strings& context = {});

}  // namespace paddock::workspace
