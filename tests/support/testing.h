#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/files.h"

namespace paddock {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The error's message, or "ok".
template <class T>
std::string why(const Result<T>& result) {
  return result ? "ok" : result.error().message;
}

// A folder that lasts as long as the object.
class Scratch {
 public:
  Scratch() : path_(*real_path(testing::TempDir()) + "/paddock-unit.XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) panic("cannot create a scratch folder");
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() { EXPECT_EQ(why(remove_tree(path_)), "ok"); }

  std::string path(std::string_view name = "") const {
    return name.empty() ? path_ : join_path(path_, name);
  }

  std::string write(std::string_view name, std::string_view text, mode_t mode = 0600) const {
    EXPECT_EQ(why(make_private_folders(parent_of(path(name)))), "ok");
    EXPECT_EQ(why(replace_file(path(name), text, mode)), "ok");
    return path(name);
  }

 private:
  std::string path_;
};

}  // namespace paddock
