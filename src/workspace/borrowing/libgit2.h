#pragma once

#include <git2.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock::workspace {

// The functions of libgit2 that are used. It is loaded at run time, since it brings dozens of
// libraries that would slow every start.
struct Libgit2 {
  static Result<Libgit2> load();

  decltype(&git_error_last) error_last = nullptr;
  decltype(&git_odb_add_backend) odb_add_backend = nullptr;
  decltype(&git_odb_backend_one_pack) odb_backend_one_pack = nullptr;
  decltype(&git_odb_free) odb_free = nullptr;
  decltype(&git_odb_new) odb_new = nullptr;
  decltype(&git_odb_object_data) odb_object_data = nullptr;
  decltype(&git_odb_object_free) odb_object_free = nullptr;
  decltype(&git_odb_object_size) odb_object_size = nullptr;
  decltype(&git_odb_read) odb_read = nullptr;
};

// One pack, by itself.
class GitPack {
 public:
  static Result<GitPack> open(const Libgit2& git, const std::string& index);

  // What the pack gives for that id, unchecked. The bytes last until the next call, and asking for
  // the same again is quick.
  Result<std::string_view> blob(std::string_view id);

 private:
  explicit GitPack(const Libgit2& git)
      : git_(&git), objects_(nullptr, git.odb_free), last_(nullptr, git.odb_object_free) {}
  Error last_error() const;

  const Libgit2* git_;
  std::unique_ptr<git_odb, decltype(&git_odb_free)> objects_;
  std::unique_ptr<git_odb_object, decltype(&git_odb_object_free)> last_;
  std::string last_id_;
};

}  // namespace paddock::workspace
