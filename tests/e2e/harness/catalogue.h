#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace paddock::e2e {

// One function of a shell file, as one user runs it.
struct Case {
  std::string file;  // from the project's root
  int line = 0;
  std::string suite;
  std::string name;
  bool as_root = false;
  bool full = false;  // of the full tier alone
  bool slow = false;

  // Such as "user.Jail" or "full.root.Jail".
  std::string listed_suite() const;
};

// The tests of FOLDER/*_test.sh. docs/testing.md describes the files and their tags.
Result<std::vector<Case>> find_cases(const std::string& folder);

}  // namespace paddock::e2e
