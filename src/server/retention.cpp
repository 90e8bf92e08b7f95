#include "server/retention.h"

#include "base/log.h"
#include "config/daemon_config.h"
#include "operations/forget.h"
#include "store/jobs.h"
#include "store/store.h"
#include "store/tombstones.h"

namespace paddock::server {

namespace {

// A batch at a time, so that running agents' events get in between.
Task<Status> expire_payloads(store::Store& database, std::int64_t oldest) {
  for (bool more = true; more;) {
    CO_ASSIGN(more, co_await database.call(store::expire_payloads, oldest));
  }
  co_return done;
}

Task<> apply_keep_history(const Facilities& facilities, supervisor::Registry& registry) {
  const std::optional<Duration> keep = facilities.config.keep_history;
  if (!keep) co_return;
  const std::int64_t oldest = now_ms() - keep->count();
  const auto expired = co_await operations::forget_expired(facilities, registry, oldest);
  if (!expired) {
    log_line(expired.error().within("keep_history").message);
  } else if (*expired > 0) {
    log_line(fmt::format("keep_history: sandboxes whose history was deleted: {}", *expired));
  }
}

Task<> apply_hourly(const Facilities& facilities, supervisor::Registry& registry) {
  for (;;) {
    if (const std::optional<Duration> keep = facilities.config.audit.keep) {
      const Status expired = co_await expire_payloads(facilities.store, now_ms() - keep->count());
      if (!expired) log_line(expired.error().within("audit.keep").message);
    }
    if (facilities.config.is_service()) {
      const std::optional<Duration> keep = facilities.config.keep_history;
      const Status stripped = co_await facilities.store.call(store::strip_old_jobs, keep);
      if (!stripped) log_line(stripped.error().within("the payloads of old runs").message);
    }
    co_await sleep_for(1h);
    co_await apply_keep_history(facilities, registry);
  }
}

}  // namespace

Task<> start_retention(const Facilities& facilities, supervisor::Registry& registry) {
  co_await apply_keep_history(facilities, registry);
  facilities.loop.spawn(apply_hourly(facilities, registry));
}

}  // namespace paddock::server
