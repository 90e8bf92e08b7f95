#pragma once

#include <vector>

#include "base/result.h"
#include "base/text.h"

namespace paddock::profiles {

inline constexpr size_t max_skills = 100;

struct Skill {
  std::string name;
  std::string description;
  std::string folder;  // a real path
};

// The skills in the folders that these absolute globs name, by name; of two, the later. A glob must
// find at least one. It reads the disk.
Result<std::vector<Skill>> find_skills(const Strings& globs);

}  // namespace paddock::profiles
