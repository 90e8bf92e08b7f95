#pragma once

#include <optional>
#include <string>

#include "base/result.h"
#include "workspace/git_index.h"

namespace paddock::workspace {

// Says how a jail sees the files that hold secrets, for what must not see more than it does.
class Veil {
 public:
  virtual ~Veil() = default;

  // By the last name alone. A file for which it is false is seen as it is.
  virtual bool may_cover(std::string_view path) const = 0;

  struct Seen {
    bool is_hidden = false;
    std::optional<std::string> bytes;  // nothing: it is of no kind that is looked into
  };
  // `tracked` is for one pass over the files, in which git's indexes are taken to stand still.
  virtual Result<Seen> see(const std::string& path, TrackedFiles& tracked) const = 0;

  // Equal for veils that show the same.
  virtual std::string key() const = 0;
};

}  // namespace paddock::workspace
