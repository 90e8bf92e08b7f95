#pragma once

#include <map>
#include <optional>

#include "base/fd.h"
#include "base/text.h"

namespace paddock::workspace {

// One of git's configuration files, read as git reads it, for changing settings in it. The guard
// judges by a stricter reading; see parse_git_config().
class GitConfig {
 public:
  struct Key {
    std::string section;  // in lower case, as is the name
    std::optional<std::string> subsection;
    std::string name;

    std::string text() const;
    auto operator<=>(const Key&) const = default;
  };
  // A name that stands alone has the value "true".
  using Settings = std::map<Key, Strings>;

  static Result<GitConfig> parse(std::string text);

  const std::string& text() const { return text_; }
  const Settings& settings() const { return settings_; }
  // None for a key that is not set.
  const Strings& values(const Key& key) const;

  // The settings that differ from those of `before`. One that is gone has no values.
  Settings changes_since(const GitConfig& before) const;
  // The text with these values in the place of their keys' own, and all else as it is written.
  std::string with(const Settings& changes) const;

 private:
  // A header or a setting, with the blanks and comments before it.
  struct Piece {
    Key key;  // a header's has no name
    size_t gap = 0;
    size_t begin = 0;
    size_t end = 0;
  };

  std::string text_;
  std::vector<Piece> pieces_;
  Settings settings_;
};

// The file NAME.lock, which git makes before it reads a file that it means to replace.
class GitLock {
 public:
  // The error's code is EEXIST while another has it. The folder must outlast the lock.
  static Result<GitLock> take(const Fd& folder, const std::string& name);
  GitLock(GitLock&& other) noexcept
      : folder_(std::exchange(other.folder_, -1)), name_(std::move(other.name_)) {}
  ~GitLock();

 private:
  GitLock(int folder, std::string name) : folder_(folder), name_(std::move(name)) {}

  int folder_;
  std::string name_;
};

}  // namespace paddock::workspace
