#pragma once

#include <map>
#include <memory>

#include "base/async.h"
#include "base/state_folder.h"
#include "sandbox/layers.h"
#include "sandbox/sandbox.h"

namespace paddock {

// One build of a snapshot, which is kept for as long as this is, or a jail sees it, or
// layers lie on it.
struct Base {
  std::string folder;
  std::string system;  // the tree that replaces the host's; empty if there is none
  StringMap environment;
  bool has_workspace = false;

  static Base read(const std::string& folder);
};
using BasePtr = std::shared_ptr<const Base>;

// The builds that sandboxes start from, by their snapshots' names. Whoever builds them fills it.
class Bases {
 public:
  struct Slot {
    BasePtr current;  // the last good build
    bool building = false;
  };

  Bases(Workers& workers, const StateFolder& state, jail::Launcher& launcher, bool launcher_is_root)
      : layers(workers, state, launcher, launcher_is_root), workers_(workers), state_(state) {}

  // That of the profile's snapshot; null if it names none.
  Result<BasePtr> base_of(const policy::Profile& profile) const;
  // Gives a new sandbox that build's home folder and workspace, shared or else copied, and returns
  // the build.
  Task<Result<BasePtr>> seed(Sandbox sandbox);

  std::map<std::string, Slot> slots;
  Layers layers;

 private:
  Workers& workers_;
  const StateFolder& state_;
};

}  // namespace paddock
