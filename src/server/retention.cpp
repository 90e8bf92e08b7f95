#include "server/retention.h"

#include "base/log.h"
#include "config/daemon_config.h"
#include "store/retention.h"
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

}  // namespace

Task<> apply_retention(store::Store& store, const config::DaemonConfig& config) {
  for (;;) {
    if (const std::optional<Duration> keep = config.keep_history) {
      const std::int64_t oldest = now_ms() - keep->count();
      const auto expired = co_await store.call(store::expire_history, oldest);
      if (!expired) {
        log_line(expired.error().within("keep_history").message);
      } else if (*expired > 0) {
        log_line(fmt::format("keep_history: sandboxes whose history was deleted: {}", *expired));
      }
    }
    if (const std::optional<Duration> keep = config.audit.keep) {
      const Status expired = co_await expire_payloads(store, now_ms() - keep->count());
      if (!expired) log_line(expired.error().within("audit.keep").message);
    }
    co_await sleep_for(1h);
  }
}

}  // namespace paddock::server
