#pragma once

#include <map>

#include "base/files.h"
#include "base/state_folder.h"
#include "plan/tools/tool_secrets.h"
#include "plan/tools/tool_view.h"

namespace paddock::plan {

// Gives a jail the toolchains that policy::Toolchain describes.
class ToolchainPlanner {
 public:
  // `caller` has the caller's variables, and `environment` gets the jail's.
  ToolchainPlanner(const StateFolder& state, const Sandbox& sandbox, const StringMap& caller,
                   ToolView& view, jail::Layout& layout, StringMap& environment, Strings& notices);

  // Those that are at their usual places, or where the caller's variables say.
  Status add_installed();

  enum class Trust : std::uint8_t { User, Agent };  // who could have named the folder
  // Adds the folder if its markers make it a root, and returns whether they do.
  bool add_if_marked(const std::string& folder, Trust trust);

  // Whether the path lies in a root that add_installed() found.
  bool is_managed(const std::string& path) const { return is_within_any(path, managed_); }
  // Empty unless the path lies in a toolchain that cannot work in a jail.
  std::string why_unusable(const std::string& path) const;
  // Whether it is or holds a root that the jail sees at another place.
  bool is_aside(const std::string& path) const;

 private:
  struct Root {
    const std::string& name;
    const policy::Toolchain& toolchain;
    std::string path;  // without links
  };

  std::string expand(const std::string& typed, const std::string& root) const;
  Strings matches(const std::string& typed, const std::string& root) const;
  bool is_marked(const Root& root) const;
  Status add_places(const std::string& name, const policy::Toolchain& toolchain);
  void add_parts(const Root& root);
  void add_part(const Root& root, const std::string& path, bool follows);
  Status add_own_folders(const Root& root);
  void add_settings(const Root& root);
  void add_file(const Root& root, const std::string& path, std::string text);
  void pass_versions(const policy::Toolchain& toolchain);

  KeySpotter keys_;
  const StringMap& caller_;
  ToolView& view_;
  jail::Layout& layout_;
  StringMap& environment_;
  Strings& notices_;
  std::string stores_;  // where the folders are that the jail writes
  std::vector<std::pair<const std::string*, const policy::Toolchain*>> known_;
  std::map<std::pair<std::string, Trust>, bool> examined_;
  Strings managed_;
  Strings aside_;
  StringMap unusable_;
};

}  // namespace paddock::plan
