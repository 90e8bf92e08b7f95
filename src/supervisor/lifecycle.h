#pragma once

#include "supervisor/deadlines.h"
#include "supervisor/expiry.h"
#include "supervisor/takeover.h"
#include "supervisor/visits.h"

namespace paddock::supervisor {

// The parts of a sandbox's life, wired together. Each uses only those above it.
struct Lifecycle {
  Lifecycle(const Facilities& facilities, Supervisor::Flush flush)
      : registry(facilities.store),
        pool(facilities),
        quotas(facilities, registry),
        factory(facilities, registry, pool, quotas, ttl_news),
        supervisor(facilities, registry, pool, factory, ttl_news, std::move(flush)),
        starter(facilities, registry, pool, factory, supervisor, quotas),
        visits(facilities, starter),
        takeover(facilities, registry, starter, supervisor),
        expiry(facilities, registry, supervisor, ttl_news),
        deadlines(facilities, registry, supervisor) {}

  Doorbell ttl_news;
  Registry registry;
  Pool pool;
  DiskQuotas quotas;
  Factory factory;
  Supervisor supervisor;
  Starter starter;
  Visits visits;
  Takeover takeover;
  Expiry expiry;
  Deadlines deadlines;
};

}  // namespace paddock::supervisor
