#pragma once

#include <map>
#include <memory>

#include "base/async.h"
#include "base/state_folder.h"
#include "checkpoints/stores.h"
#include "sandbox/sandbox.h"
#include "store/checkpoints.h"
#include "store/store.h"
#include "workspace/capture.h"
#include "workspace/gaps.h"

namespace paddock::checkpoints {

inline workspace::Moment moment_of(const store::Checkpoint& checkpoint) {
  return {checkpoint.tree, checkpoint.left_out, checkpoint.time};
}

// Captures sandboxes' files into their owners' content stores.
class Checkpoints {
 public:
  Checkpoints(Loop& loop, store::Store& store, const StateFolder& state);
  Checkpoints(const Checkpoints&) = delete;
  ~Checkpoints();

  Task<Result<std::shared_ptr<workspace::ContentStore>>> content_of(std::string owner) {
    return stores_.content_of(std::move(owner));
  }
  void collect(const std::string& owner) { stores_.collect(owner); }
  Stores& stores() { return stores_; }
  // For long work on a content store, which must not take the daemon's other workers.
  Workers& workers() { return workers_; }

  // Whether its runs get checkpoints by themselves.
  static bool covers(const Sandbox& sandbox);
  // The project, or the sandbox's copy of it; and the agent's state in its home folder.
  workspace::Scope files_scope(const Sandbox& sandbox) const;
  workspace::Scope state_scope(const Sandbox& sandbox) const;

  // The files as they are now. Its trees are kept for as long as `pin` is.
  struct Shot {
    store::Checkpoint checkpoint;  // with its time, trees and exactness
    Strings unreadable;
    Strings oversize;  // the first few files that checkpoints.max_size had no room for
    std::shared_ptr<void> pin;
    std::vector<workspace::Presumption> presumed;
  };
  // One that may presume is quick about long files that have grown, and counts only once confirmed.
  Task<Result<Shot>> capture(Sandbox sandbox, bool may_presume = false);
  Task<bool> confirm(std::string sandbox, std::vector<workspace::Presumption> presumed);
  // Records a checkpoint whose trees are pinned or leased.
  Task<Result<store::Checkpoint>> record(Sandbox sandbox, store::Checkpoint checkpoint);
  // Both of those.
  Task<Result<store::Checkpoint>> take(Sandbox sandbox, std::string kind);

  // Gives a new sandbox in copy mode the files and the state of a checkpoint of the same owner.
  Task<Status> fill(Sandbox sandbox, store::Checkpoint checkpoint);

  struct Progress {
    std::int64_t files = 0;
    std::int64_t bytes = 0;
  };
  // Of a capture that is under way.
  std::optional<Progress> progress_of(const std::string& sandbox) const;
  // Drops what is kept in memory to make a sandbox's captures quick.
  void rest(const std::string& sandbox);
  // Once a capture that is under way has ended, drops all that is known of the agent's state.
  Task<Status> drop_state_cache(std::string sandbox);

  std::function<void(const Sandbox&, const store::Checkpoint&)> on_taken;

 private:
  struct Camera;
  std::shared_ptr<Camera> camera_of(const std::string& sandbox);
  workspace::Scope repository_scope(const Sandbox& sandbox) const;

  Loop& loop_;
  store::Store& store_;
  const StateFolder& state_;
  Stores stores_;
  std::map<std::string, std::shared_ptr<Camera>> cameras_;  // by sandbox id
  Workers workers_;
};

}  // namespace paddock::checkpoints
