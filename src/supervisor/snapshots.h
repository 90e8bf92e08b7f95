#pragma once

#include <map>
#include <memory>
#include <set>

#include "supervisor/sandbox.h"
#include "supervisor/services.h"

namespace paddock::supervisor {

struct Lifecycle;

// One build of a snapshot, which is kept for as long as this is, or a jail sees it.
struct Base {
  std::string folder;
  std::string system;  // the tree that replaces the host's; empty if there is none
  StringMap environment;
  bool has_workspace = false;

  static Base read(const std::string& folder);
};
using BasePtr = std::shared_ptr<const Base>;

// Builds the configuration's snapshots when they are due, and deletes the builds that are left.
class Snapshots {
 public:
  // Once running jails have been taken over, before any client is served.
  Task<> start(const Services& services, Lifecycle& lifecycle);
  // Whether an idle daemon must stay for it.
  bool is_busy() const;

  // The last good build of the profile's snapshot; null if it names none.
  Result<BasePtr> base_of(const policy::Profile& profile) const;
  // Copies that build's home folder and workspace to a new sandbox, and returns it.
  Task<Result<BasePtr>> seed(Sandbox sandbox);

  // Builds it now, or waits for the build that is under way. A failure shows in view().
  Task<Status> build(std::string name);
  Task<Status> remove(std::string name);
  // Those that are configured, or have a build.
  std::set<std::string> names() const;
  // As the control API shows it.
  JsonObject view(const std::string& name) const;

  // Reads [snapshots] afresh.
  std::function<Task<Status>()> reload;

 private:
  struct Entry {
    BasePtr current;
    JsonObject state;  // as in state.json
    bool building = false;
  };

  std::string folder_of(const std::string& name) const;
  void load(const std::string& name);
  bool is_due(const std::string& name) const;
  Task<> rebuild(std::string name);
  Task<Status> commit(const std::string& name, JsonObject state, BasePtr current);
  Task<> collect();
  Task<> keep_up();

  const Services* services_ = nullptr;
  Lifecycle* lifecycle_ = nullptr;
  std::map<std::string, Entry> entries_;
  std::vector<BasePtr> stale_;
  Signal built_;
};

}  // namespace paddock::supervisor
