#pragma once

#include <map>
#include <memory>

#include "base/json.h"
#include "supervisor/services.h"

namespace paddock::store {
struct SandboxRecord;
struct Synced;
}  // namespace paddock::store

namespace paddock::supervisor {

// Keeps the sandboxes with `storage.sync` in step with object storage.
// It is made before the services are, and lasts as long as the daemon.
class Sync {
 public:
  // Once running jails have been taken over, before any client is served.
  void start(const Services& services);
  // Whether an idle daemon must stay for it.
  bool is_busy() const;

  // One last try, for a sandbox that is about to be deleted.
  Task<> finish(const Services& services, store::SandboxRecord record);
  // Where the sandbox is synced to, and how far that has got.
  Task<Result<JsonObject>> status(const Services& services, store::SandboxRecord record);

 private:
  struct Link;
  Task<> follow(const Services& services);
  Task<> enrol(const Services& services, std::string id);
  Task<> attend(const Services& services, std::shared_ptr<Link> link, store::Synced synced);

  std::map<std::string, std::shared_ptr<Link>> links_;  // by sandbox id
  Signal woken_;
  bool has_news_ = false;
};

}  // namespace paddock::supervisor
