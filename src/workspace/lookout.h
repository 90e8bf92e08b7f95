#pragma once

#include <map>
#include <tuple>

#include "workspace/manifest.h"
#include "workspace/veil.h"

namespace paddock::workspace {

// Replaces and deletes files in a tree that a person is working in. A file that is no longer the
// `before` of its change is spared, even if it is saved in the very moment of the write.
class Lookout {
 public:
  // Reads the files, before any is written.
  Lookout(const std::string& root, const std::vector<Change>& changes, const Veil* veil);

  // In both, `parent` is the folder that holds `path`. This moves `incoming` there.
  Status replace(int parent, const std::string& path);
  Status remove(int parent, const std::string& path);

  const Strings& spared() const { return spared_; }

 private:
  // What tells one version of a file from the next, and stays through a rename.
  using Stamp = std::tuple<ino_t, mode_t, off_t, time_t, long>;
  static std::optional<Stamp> stamp_of(int parent, const std::string& name);

  bool is_as_seen(int parent, const std::string& name, const std::string& path) const;
  Status spare(const std::string& path);
  static Status rescue(int parent);

  std::map<std::string, Stamp> seen_;
  Strings spared_;
};

}  // namespace paddock::workspace
