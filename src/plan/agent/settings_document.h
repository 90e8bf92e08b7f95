#pragma once

#include "base/json.h"

// An agent's file of settings, as JSON whatever it is on the disk. A key is its names with dots
// between them. Each name is a glob, and "@PROJECT@" stands for the name that is `project`.

namespace paddock::plan {

inline constexpr size_t max_settings_bytes = size_t{64} << 20U;

// The path's ending gives the format.
std::string write_settings(const std::string& path, const JsonObject& settings);

// What a jail has put in its file, beyond what `given` has for that path. Empty if it is unusable.
JsonObject own_settings(const std::string& home, const std::string& path, const JsonObject& given);

// Only those keys, each in its place.
JsonObject select_keys(const JsonObject& settings, const Strings& keys, const std::string& project);
// Returns what it has deleted, by the keys as they are spelt in the file.
std::map<std::string, Json> remove_key(JsonObject& settings, const std::string& key,
                                       const std::string& project);
// Tables join, and any other value of `later` wins.
void merge_settings(JsonObject& settings, const JsonObject& later);
// With `to` in the place of the path `from`, also within a command line.
JsonObject with_path_moved(const JsonObject& settings, const std::string& from,
                           const std::string& to);

}  // namespace paddock::plan
