#pragma once

#include <map>
#include <memory>
#include <set>

#include "contract/messages/snapshots.h"
#include "sandbox/bases.h"
#include "sandbox/facilities.h"

namespace paddock::supervisor {
struct Lifecycle;
}

namespace paddock::snapshots {

// Builds the configuration's snapshots when they are due, and deletes the builds that are left.
class Snapshots {
 public:
  Snapshots(const Facilities& facilities, supervisor::Lifecycle& lifecycle)
      : facilities_(facilities), lifecycle_(lifecycle), slots_(facilities.bases.slots) {}

  // Once running jails have been taken over, before any client is served.
  Task<> start();
  // Whether an idle daemon must stay for it.
  bool is_busy() const;

  // Builds it now, or waits for the build that is under way. A failure shows in view().
  Task<Status> build(std::string name);
  Task<Status> remove(std::string name);
  // Those that are configured, or have a build.
  std::set<std::string> names() const;
  // As the control API shows it.
  contract::Snapshot view(const std::string& name) const;

 private:
  JsonObject state_of(const std::string& name) const;
  std::string folder_of(const std::string& name) const;
  void load(const std::string& name);
  bool is_due(const std::string& name) const;
  Task<> rebuild(std::string name);
  Task<Status> commit(const std::string& name, JsonObject state, BasePtr current);
  Task<> collect();
  Task<> keep_up();

  const Facilities& facilities_;
  supervisor::Lifecycle& lifecycle_;
  std::map<std::string, Bases::Slot>& slots_;
  std::map<std::string, JsonObject> states_;  // as in each one's state.json
  std::vector<BasePtr> stale_;
  Signal built_;
};

}  // namespace paddock::snapshots
