#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/fd.h"

namespace paddock::workspace {

// A file or folder, opened by one name and never through a link. If its mode keeps its own owner
// out, it has the missing rights until this is destroyed.
class Access {
 public:
  static Result<Access> to_file(int parent, const std::string& name);
  static Result<Access> to_folder(int parent, const std::string& name, bool to_write);
  Access(Access&&) = default;
  Access& operator=(Access&&) = delete;
  ~Access();

  int get() const { return fd_.get(); }
  bool is_lifted() const { return mode_.has_value(); }

 private:
  Access(Fd fd, std::optional<mode_t> mode) : fd_(std::move(fd)), mode_(mode) {}
  static Result<Access> open(int parent, const std::string& name, mode_t type, mode_t rights);

  Fd fd_;
  std::optional<mode_t> mode_;  // to put back
};

}  // namespace paddock::workspace
