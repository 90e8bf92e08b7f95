#pragma once

#include <mutex>
#include <optional>
#include <string>
#include "base/result.h"
#include "base/text.h"

namespace paddock::secrets {

// What a state folder knows of masking, none of which is a project's secret: the salt of its
// placeholders, and which files it has masked. Any thread may use it.
class Register {
 public:
  // Without a folder, nothing outlasts this.
  explicit Register(std::string folder) : folder_(std::move(folder)) {}

  // It is made at its first use.
  Result<std::string> salt() const;

  // A jail can move a folder, or have git track a file. Neither must show it what was masked, so
  // a file is known both by its path and by its identity.
  Status note(const std::string& path, const std::string& identity, std::string_view format) const;
  // The format that it was masked as, if it was.
  std::optional<std::string> recall(const std::string& path, const std::string& identity) const;
  void forget(const std::string& path, const std::string& identity) const;

  // The names of masked files that only a link's name has told of. The link is the jail's to
  // delete.
  Status note_linked_name(const std::string& name) const;
  Strings linked_names() const;

 private:
  std::string file_for(std::string_view name) const;

  std::string folder_;
  mutable std::mutex salting_;
  mutable std::string salt_;
};

}  // namespace paddock::secrets
