#include "api/retention.h"

#include "base/log.h"
#include "policy/daemon_config.h"
#include "store/retention.h"
#include "store/store.h"

namespace paddock::api {

Task<> apply_retention(const supervisor::Services& services) {
  for (;;) {
    if (const std::optional<Duration> keep = services.config.keep_history) {
      const std::int64_t oldest = now_ms() - keep->count();
      const auto expired = co_await services.store.call(store::expire_history, oldest);
      if (!expired) {
        log_line(expired.error().within("keep_history").message);
      } else if (*expired > 0) {
        log_line(fmt::format("keep_history: sandboxes whose history was deleted: {}", *expired));
      }
    }
    co_await sleep_for(1h);
  }
}

}  // namespace paddock::api
