#pragma once

#include <functional>
#include <memory>

#include "base/mutex.h"
#include "sandbox/sandbox.h"
#include "store/store.h"

namespace paddock {

// The one copy of a sandbox's record in memory, and the only writer of its row.
class StoredSandbox {
 public:
  StoredSandbox(store::Store& store, Record record);

  const Record& record() const { return *sandbox_; }
  // Turns are counted by the history, and not here.
  void note_turns(std::int64_t turns) { sandbox_->turns = turns; }

  // Applies `edit` to the record as it is when all earlier changes are done, and commits that with
  // its event. The record shows a change only once it is committed.
  Task<Status> change(store::Change what, std::function<void(Record&)> edit);

  // For a new jail: the record with that profile. It follows every change until the next jail
  // begins, so read it on the loop's thread alone.
  std::shared_ptr<const Sandbox> begin_jail(policy::Profile profile);
  void set_profile(policy::Profile profile);
  // One of the project's own files, which the jail's profile has from now on, whatever else
  // changes.
  void add_found_credential(const std::string& name, const policy::Credential& rules);

 private:
  store::Store& store_;
  std::shared_ptr<Sandbox> sandbox_;
  std::map<std::string, policy::Credential> found_;
  Mutex writing_;
};

}  // namespace paddock
