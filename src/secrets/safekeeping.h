#pragma once

#include "secrets/masking.h"

namespace paddock::secrets {

// Checkpoints hold only placeholders. So before an agent's edit, an undo or an apply takes a key
// out of a file, the file is copied here: into its owner's home, and not into Paddock's state.
class Safekeeping {
 public:
  Safekeeping(const std::string& home, const std::string& project);

  // For all projects. No jail may see it.
  static std::string folder_in(const std::string& home);

  // `name` is the file's in the project. Both return the copy's path.
  Result<std::string> keep(const std::string& name, std::string_view bytes) const;
  // What an agent wrote, and could not be put in the file. It replaces the last such.
  Result<std::string> keep_edit(const std::string& name, std::string_view bytes) const;

  // The keys of all that was kept of the file.
  KeyRing keys_of(const std::string& name, const Masking& masking) const;

 private:
  std::string stem_for(const std::string& name) const;

  std::string folder_;
};

}  // namespace paddock::secrets
