#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace paddock {

// Reads a regular file of at most `limit` bytes.
Result<std::string> read_file(const std::string& path, size_t limit);

// Reads a named pipe to its end. What serves it has a second to appear, and then a minute, in which
// a password manager may ask its user.
inline constexpr size_t max_pipe_bytes = 262144;
Result<std::string> read_pipe(const std::string& path);

// Writes to a file that exists, such as a control file under /proc.
Status write_existing(const std::string& path, std::string_view data);

// Replaces a file durably and in one step.
Status replace_file(const std::string& path, std::string_view data, mode_t mode = 0600);

// Creates a folder and its missing parents, for their owner alone.
Status make_private_folders(const std::string& path);

// Deletes a tree that an agent has written: no link is followed, and neither depth nor modes
// stop it. A missing tree is a success.
Status remove_tree(const std::string& path);

// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

// The paths that match a glob(7) pattern, sorted.
std::vector<std::string> expand_glob(const std::string& pattern);

Result<std::string> real_path(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
bool exists(const std::string& path);
bool is_folder(const std::string& path);

// The functions below work on text alone.
std::string parent_of(std::string_view path);
std::string name_of(std::string_view path);
// `path` as seen from the folder `base`; an absolute `path` stands as it is.
std::string join_path(std::string_view base, std::string_view path);
// Whether `path` is `folder` or lies beneath it.
bool is_within(std::string_view path, std::string_view folder);
bool is_within_any(std::string_view path, const std::vector<std::string>& folders);

}  // namespace paddock
