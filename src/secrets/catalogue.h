#pragma once

#include <memory>
#include <mutex>
#include "policy/secret_rules.h"
#include "workspace/patterns.h"

namespace paddock::secrets {

// A part of a text.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  bool operator==(const Span&) const = default;
};

// Which files hold secrets, and what a secret looks like: the shipped rules and a profile's.
// Any thread may use it.
class Catalogue {
 public:
  static std::shared_ptr<const Catalogue> with(const policy::SecretRules& added);
  explicit Catalogue(const policy::SecretRules& added);
  Catalogue(const Catalogue&) = delete;
  ~Catalogue();

  // By the last name alone, and quick enough for every file of a project.
  bool may_concern(std::string_view path) const;
  // One of policy::secret_formats; empty for a file of no such kind.
  std::string format_of(const std::string& path) const;
  bool is_example(const std::string& path) const;
  // `path` starts at the project.
  bool is_in_dependency(std::string_view path) const;

  bool shows(std::string_view name) const;
  bool is_secret_name(std::string_view name) const;
  bool is_public_name(std::string_view name) const;
  bool is_public_value(std::string_view value) const;

  // Where the text has something of a well-known key's shape.
  std::vector<Span> find_keys(std::string_view text) const;
  struct Recognition {
    const policy::KeyKind* kind = nullptr;
    bool by_shape = false;
    size_t public_size = 0;  // of the value's start
  };
  Recognition recognise(std::string_view name, std::string_view value) const;

  // Equal for equal rules.
  const std::string& digest() const { return digest_; }

 private:
  struct Expressions;
  struct FileNames;
  // Most projects' starts need none of them, so they are compiled at their first use.
  const Expressions& expressions() const;

  policy::SecretRules rules_;
  std::vector<policy::KeyKind> kinds_;  // a profile's come first
  size_t added_kinds_;
  std::vector<std::pair<workspace::PathPattern, std::string>> formats_;
  std::unique_ptr<FileNames> file_names_;
  mutable std::once_flag compiled_;
  mutable std::unique_ptr<Expressions> expressions_;
  std::string digest_;
};

}  // namespace paddock::secrets
