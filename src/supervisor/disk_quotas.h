#pragma once

#include <chrono>

#include "sandbox/facilities.h"
#include "supervisor/registry.h"

namespace paddock::supervisor {

// The reason with which a jail ends when its caller has no room left.
inline constexpr const char* over_disk_quota = "disk-quota";

// Holds each caller to its `max_disk`, which covers its sandboxes' folders and histories, its
// caches and its checkpoints. A caller without one costs nothing here.
class DiskQuotas {
 public:
  DiskQuotas(const Facilities& facilities, Registry& registry)
      : facilities_(facilities), registry_(registry) {}
  DiskQuotas(const DiskQuotas&) = delete;

  // Fails unless the owner has room left after `more` bytes.
  Task<Status> check(std::string owner, std::int64_t more = 0);
  // The same, and measures afresh how much is left.
  Task<Result<std::int64_t>> room_of(std::string owner);
  // For a sandbox that has its files, and is not stored yet.
  Task<Status> check_new(Record record);
  // Held while a fork or an import is written, so that many cannot count on the same room.
  Task<Cleanup> take_turn(std::string owner);
  // For as long as the owner has jails, ends them all once it has no room left.
  void watch(const std::string& owner);

  // A stopped sandbox is walked again only when its timeline has grown.
  struct Resting {
    std::int64_t last_event = 0;
    std::int64_t bytes = 0;
  };
  using RestingById = std::map<std::string, Resting>;

 private:
  struct Account {
    std::int64_t used = 0;
    std::int64_t disk_free = 0;  // just before that was measured
    std::chrono::steady_clock::time_point due;
    RestingById resting;
    bool may_have_garbage = true;
    bool is_watched = false;
    Mutex measuring;
    Mutex writing;
  };

  // `newcomer` is the id of a sandbox that is not stored yet, or empty.
  Task<Result<std::int64_t>> measure(std::string owner, std::string newcomer = "");
  Task<Result<std::int64_t>> used_by(std::string owner, std::int64_t enough);
  Task<> keep_watch(std::string owner);
  std::vector<EntryPtr> running_of(const std::string& owner) const;

  const Facilities& facilities_;
  Registry& registry_;
  std::map<std::string, Account> accounts_;  // by owner; none is ever erased
};

// One system call can take any room between two measurements, so no file may pass the quota.
void bound_files(const config::DaemonConfig& config, const std::string& owner, jail::Spec& spec);

}  // namespace paddock::supervisor
