#pragma once

#include <list>
#include <map>

#include "jail/connection.h"
#include "sandbox/bases.h"
#include "sandbox/facilities.h"

namespace paddock::supervisor {

// A service's jails that wait, with their snapshot's files copied, for a sandbox to be created.
// None has ever run a command, and none comes back.
class Pool {
 public:
  explicit Pool(const Facilities& facilities) : facilities_(facilities) {}

  // Clears away what an earlier daemon left, and from then on keeps the pool full.
  void start();
  size_t ready(const std::string& owner, const std::string& profile) const;

  // Gives a new record the id, the seed and so the files of a spare, if one fits. The spare's
  // marker moves to the folder `markers`, whose keeper then answers for those files.
  bool take(Record& record, const std::string& markers);
  // The jail that was taken with that id, if it is just what `spec` would make; otherwise null.
  Task<std::unique_ptr<jail::Connection>> jail_for(std::string id, const jail::Spec& spec);
  // Ends the jail that was taken with that id, if it is still waiting.
  Task<> drop(std::string id);

 private:
  // Spares of one kind can stand in for each other.
  struct Kind {
    std::string profile;
    std::string owner;  // empty unless the profile has caches, which are a caller's own
    Json layers;
    BasePtr base;
    bool operator==(const Kind&) const = default;
  };
  struct Spare {
    Kind kind;
    store::SandboxRecord record;
    std::string spec;
    std::unique_ptr<jail::Connection> jail;
    std::chrono::steady_clock::time_point taken_at;
  };

  Result<Kind> kind_of(const std::string& owner, const std::string& profile) const;
  std::vector<Kind> wanted() const;
  std::string marker_of(const std::string& id) const;
  Task<Status> make(Spare& spare);
  Task<> discard(Spare spare);
  Task<Status> adjust();
  Task<> keep_full();

  const Facilities& facilities_;
  std::list<Spare> spares_;
  std::map<std::string, Spare> taken_;  // by id
  Signal used_;
};

}  // namespace paddock::supervisor
