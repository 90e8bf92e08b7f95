#pragma once

#include <map>

#include "base/async.h"
#include "base/state_folder.h"

// A sandbox that shares its snapshot's files has an overlay in place of a copy. In the state
// folder:
//
//   snapshots/NAME/BUILD/PART    the lower tree, which never changes; PART is home or workspace
//   layers/ID/build              "snapshots/NAME/BUILD"
//   layers/ID/PART/{upper,work}  the sandbox's changes, in overlayfs's own form
//   sandboxes/ID/PART            where the two are seen as one tree
//
// The daemon uses sandboxes/ID/PART as it would a copy, whether or not a jail runs. A service's
// mounts are in its units' namespaces alone: to any other process that folder is empty.
//
// The disk that a sandbox takes is that of layers/ID. To copy a state folder, either copy what the
// daemon sees and leave out layers/, which gives plain sandboxes, or copy all but the mounts as
// root, with devices and the trusted.* attributes.

namespace paddock::jail {
class Launcher;
}

namespace paddock {

std::string layers_folder(const StateFolder& state, const std::string& id);
// Whether that is a sandboxes/ID/PART with an overlay on it.
bool is_layered_view(const std::string& path);
// Fails if the sandbox has layers that are not mounted, so that its files would seem to be gone.
Status check_layers_mounted(const StateFolder& state, const std::string& id);

// Makes, mounts and removes the layers of all sandboxes. For the loop's thread.
class Layers {
 public:
  Layers(Workers& workers, const StateFolder& state, jail::Launcher& launcher,
         bool launcher_is_root)
      : workers_(workers), state_(state), launcher_(launcher), can_share_(launcher_is_root) {}

  // Mounts those that an earlier daemon left. Call it before any sandbox's files are used.
  Task<> start(Loop& loop);

  // Lays a new sandbox over a build. False if this host cannot, and then nothing is left of it.
  Task<Result<bool>> share(std::string id, std::string build);
  // Does nothing for a sandbox without layers. A launcher that is new lacks the mounts.
  Task<Status> mount(std::string id);
  // Deletes a sandbox's folder, and its layers if it has any.
  Task<Status> remove_files(std::string id);

  bool lie_on(const std::string& build) const;

 private:
  Task<Status> attach(std::string id, bool is_new);
  Task<Status> detach(std::string id);
  Task<Status> mount_missing();
  Task<> keep_trying();

  Workers& workers_;
  const StateFolder& state_;
  jail::Launcher& launcher_;
  bool can_share_;
  std::map<std::string, std::string> builds_;  // by sandbox
};

}  // namespace paddock
