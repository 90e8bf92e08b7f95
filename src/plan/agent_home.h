#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/text.h"

namespace paddock::plan {

// Makes and opens the folder that is to hold `path`, which starts at a sandbox's `home` on the
// host. The agent can write there, so no link is followed.
Result<Fd> make_folder_above(const std::string& home, const std::string& path);

// One version of a regular file.
struct Version {
  std::int64_t time = 0;  // of its last change, in nanoseconds
  std::int64_t size = 0;

  bool operator==(const Version&) const = default;
};
using Versions = std::map<std::string, Version>;

// In the functions below a path starts at `home`, and no link is followed either.

std::optional<Version> version_in(const std::string& home, const std::string& path);
// The regular files beneath a folder, by their paths.
Versions files_in(const std::string& home, const std::string& folder);
// Replaces the file. With `time`, that is when it was last changed.
Result<Version> put_in_home(const std::string& home, const std::string& path, std::string_view text,
                            std::optional<std::int64_t> time = {}, mode_t mode = 0600);
// Deletes the file, and the folders above it that are then empty.
void take_from_home(const std::string& home, const std::string& path);

// Whether the path is, or lies beneath, what one of the globs matches. They start with "~/".
bool is_under_any(const std::string& path, const Strings& globs);

}  // namespace paddock::plan
