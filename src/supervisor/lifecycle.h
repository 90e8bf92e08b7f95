#pragma once

#include "supervisor/expiry.h"
#include "supervisor/takeover.h"

namespace paddock::supervisor {

// The parts of a sandbox's life, wired together. Each uses only those above it.
struct Lifecycle {
  explicit Lifecycle(const Services& services)
      : registry(services.store),
        pool(services),
        factory(services, registry, pool, ttl_news),
        supervisor(services, registry, pool, ttl_news),
        starter(services, registry, pool, factory, supervisor),
        takeover(services, registry, starter, supervisor),
        expiry(services, registry, supervisor, ttl_news) {}

  Doorbell ttl_news;
  Registry registry;
  Pool pool;
  Factory factory;
  Supervisor supervisor;
  Starter starter;
  Takeover takeover;
  Expiry expiry;
};

}  // namespace paddock::supervisor
