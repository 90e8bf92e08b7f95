#pragma once

#include "supervisor/expiry.h"
#include "supervisor/takeover.h"

namespace paddock::supervisor {

// The parts of a sandbox's life, wired together. Each uses only those above it.
struct Lifecycle {
  Lifecycle(const Services& services, Supervisor::LastChance last_chance)
      : registry(services.store),
        pool(services),
        factory(services, registry, pool, ttl_news),
        supervisor(services, registry, pool, ttl_news, std::move(last_chance)),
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
