#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "jail/spec.h"

namespace paddock::jail {

// One jail's cgroup: a folder in the v2 tree, or one in each v1 hierarchy.
struct JailGroup {
  Strings folders;
  std::string memory_events;  // files with the kernel's counters; empty where there is no limit
  std::string pids_events;
  std::string freezer;
  Strings unenforced;  // default limits that this host cannot give
  std::string why;

  void remove() const;

  std::int64_t memory_kills() const;
  std::int64_t refused_forks() const;
  // False if there is no freezer, or this process may not use it.
  bool set_frozen(bool frozen) const;
  // The kernel freezes a process only once it has left its system call.
  bool has_frozen() const;
  // Init is frozen with the rest. In a group beside this one it can answer a new daemon.
  Status let_init_out() const;
  void take_init_back() const;

  JsonObject encode() const;
  static JailGroup decode(const Json& json);
};

// The places beneath the launcher's own cgroup in which it may make a jail's.
class Cgroups {
 public:
  // In a delegated v2 cgroup this moves the launcher into a leaf and enables the controllers.
  static Cgroups discover();

  // Fails if a limit that was asked for cannot be set.
  Result<JailGroup> create(const Resources& resources) const;
  // Adds the mounts in which runtimes look for their limits: the jail's own group, read-only.
  void show(const JailGroup& group, std::vector<Mount>& mounts) const;

 private:
  struct Place {
    std::string folder;
    bool v2 = false;
  };

  void adopt_v2(const std::string& folder);
  Status apply(const std::string& limit, const Resources& resources, const std::string& name,
               JailGroup& group) const;

  std::map<std::string, Place> places_;  // by controller
  StringMap other_v1_folders_;           // the launcher's own, likewise
};

}  // namespace paddock::jail
