#pragma once

#include "secrets/masker.h"

namespace paddock::secrets {

inline constexpr size_t max_masked_files = 500;

// A file that a jail does not see as it is, or that shows it what could be a secret.
struct Finding {
  std::string path;
  View view;
  bool is_pipe = false;

  bool is_covered() const { return view.kind != View::Kind::AsItIs; }
};
using Findings = std::vector<Finding>;

enum class Pipes : std::uint8_t { Read, Hide };

// Looks at the paths for which the masker's may_cover() holds. A link counts for the file that it
// leads to, if that lies in one of the `roots`.
Result<Findings> survey(const Masker& masker, const Strings& paths, const Strings& roots,
                        Pipes pipes);
// The same for the whole project, where nothing else walks it.
Result<Findings> survey_project(const Masker& masker, Pipes pipes);

// What the user is told: a line for all that is masked, and one each for what is hidden or shown.
Strings describe(const Masker& masker, const Findings& findings);
// "API_KEY, DB_PASSWORD and 2 more"
std::string names_of(const std::vector<Key>& keys);

}  // namespace paddock::secrets
