#pragma once

#include "base/doorbell.h"
#include "supervisor/disk_quotas.h"
#include "supervisor/pool.h"
#include "supervisor/registry.h"

namespace paddock::supervisor {

// What a fork or an import begins with, in place of nothing.
class Heritage {
 public:
  virtual ~Heritage() = default;
  // Writes the sandbox's files, after its snapshot's. `scratch` is a folder for the meantime.
  virtual Task<Status> bring(const Sandbox& sandbox, const std::string& scratch) = 0;
  // Stores the sandbox and all that it inherits, in one transaction.
  virtual Task<Status> commit(const Record& record, store::MaybeNumber quota) = 0;
};

// The one way in which a sandbox comes to be. Its files are written first and its rows last, so it
// appears whole or not at all, whenever the daemon dies.
class Factory {
 public:
  // `ttl_news` is rung for each sandbox that has limits.ttl.
  Factory(const Facilities& facilities, Registry& registry, Pool& pool, DiskQuotas& quotas,
          Doorbell& ttl_news)
      : facilities_(facilities),
        registry_(registry),
        pool_(pool),
        quotas_(quotas),
        ttl_news_(ttl_news) {}

  // Deletes the files of sandboxes that an earlier daemon did not finish. Call it before any other.
  Task<> clear_unfinished();
  // Once a marked sandbox is not stored, its files are deleted: by clear_after_backup(), or else by
  // the next daemon.
  Task<Status> mark(std::string id);
  Task<> clear_after_backup(std::string id);

  // A caller's request as a sandbox, under the caller's grants. Nothing is stored yet.
  Task<Result<Sandbox>> draft(std::string owner, CreateRequest request);
  Task<Result<EntryPtr>> create(Sandbox sandbox, Heritage* heritage = nullptr);
  // Both of those.
  Task<Result<EntryPtr>> create_for(std::string owner, CreateRequest request);

  DiskQuotas& quotas() { return quotas_; }

 private:
  std::string marker_of(const std::string& id) const;
  Task<Status> furnish(Sandbox& sandbox, Heritage* heritage);
  Task<Status> build_and_commit(Sandbox& sandbox, Heritage* heritage);
  Task<Status> clear_marker(std::string id);

  const Facilities& facilities_;
  Registry& registry_;
  Pool& pool_;
  DiskQuotas& quotas_;
  Doorbell& ttl_news_;
};

}  // namespace paddock::supervisor
