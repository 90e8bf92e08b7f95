#pragma once

#include <map>
#include <memory>

#include "base/json.h"
#include "contract/messages/copies.h"
#include "sandbox/facilities.h"

namespace paddock::store {
struct SandboxRecord;
struct Synced;
}  // namespace paddock::store

namespace paddock::transfer {

// Keeps the sandboxes with `storage.sync` in step with object storage.
class Sync {
 public:
  explicit Sync(const Facilities& facilities) : facilities_(facilities) {}

  // Once running jails have been taken over, before any client is served.
  void start();
  // Whether an idle daemon must stay for it.
  bool is_busy() const;

  // One try now, also during the pause after a failure. A success for one that is not synced.
  Task<Status> flush(std::string id);
  // Where the sandbox is synced to, and how far that has got.
  Task<Result<contract::SyncState>> status(store::SandboxRecord record);

 private:
  struct Link;
  Task<> follow();
  Task<> enrol(std::string id);
  // Waits until nobody works on the link. It is then the caller's, until attend() releases it.
  Task<std::shared_ptr<Link>> claim(std::string id);
  Task<> attend(std::shared_ptr<Link> link, store::Synced synced);

  const Facilities& facilities_;
  std::map<std::string, std::shared_ptr<Link>> links_;  // by sandbox id
  Signal woken_;
  bool has_news_ = false;
};

}  // namespace paddock::transfer
