#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "policy/profile.h"

namespace paddock::profiles {

inline constexpr size_t max_profile_bytes = 1 * mib;
inline constexpr size_t max_profile_files = 64;

// Gathers presets and files into layers, each after those that it extends and each once.
class Loader {
 public:
  // The presets npm and apt read the caller's own configuration, but none of it from `project`.
  // With no project named, the work tree around the current folder is taken for it, and PATH,
  // which could lead into any other, is not used.
  explicit Loader(std::string home, std::string project = "")
      : home_(std::move(home)), project_(std::move(project)) {}

  // A bare word names a preset if there is one; anything else is a path from the current folder.
  Status add(const std::string& target);
  // The same, with a path from the folder of `file`, in which the profiles `tables` are written
  // out. The names of those come before presets'.
  Status add_from(const std::string& file, StringMap tables, const std::string& target);

  // From now on these texts stand for the files at those paths, which need not be there.
  void pin(StringMap texts) { pinned_ = std::move(texts); }

  const std::vector<policy::Layer>& layers() const { return layers_; }
  // The real paths of the files among them that were read.
  const Strings& files() const { return files_; }

 private:
  Status follow(const policy::Reference& reference, const std::string& folder);
  Status add_mirrors(const std::string& preset);
  Status add_imports(policy::Layer& layer, const std::string& file);

  std::string home_;
  std::string project_;
  std::string file_;
  StringMap tables_;
  StringMap pinned_;
  std::vector<policy::Layer> layers_;
  Strings files_;
  Strings open_;  // the chain of `extends` being followed
  Strings seen_;
};

// The path that a profile's "~/x", "x" or "/x" stands for.
std::string resolve_path(std::string_view typed, std::string_view home, std::string_view folder);

// Layers as the control API and the database hold them.
JsonArray layers_to_json(const std::vector<policy::Layer>& layers);
Result<std::vector<policy::Layer>> layers_from_json(const JsonArray& list);

}  // namespace paddock::profiles
