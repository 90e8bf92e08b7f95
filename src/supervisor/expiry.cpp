#include "supervisor/expiry.h"

#include <algorithm>

#include "base/log.h"
#include "config/daemon_config.h"
#include "profiles/loader.h"

namespace paddock::supervisor {
namespace {

constexpr Duration longest_pause = 10min;
constexpr Duration pause_for_a_sync = 2s;
// `paddock mcp` fills its copy at the first call of a tool.
constexpr Duration time_to_begin_filling = 7 * 24h;

std::optional<Duration> ttl_of(const Sandbox& sandbox, const config::DaemonConfig& config) {
  if (sandbox.settings.unfilled) return sandbox.started_at ? 0ms : time_to_begin_filling;
  const std::optional<Duration> ttl = sandbox.profile.limits.ttl;
  const auto granted = config.profiles.find(sandbox.settings.profile_name);
  if (!ttl || granted == config.profiles.end()) return ttl;
  // An operator who has raised the limit since, or dropped it, does not want the sandbox gone.
  const auto current = policy::combine(granted->second);
  if (!current || !current->limits.ttl) return std::nullopt;
  return std::max(ttl, current->limits.ttl);
}

}  // namespace

Task<> Expiry::start() {
  const auto pause = co_await expire_all();
  facilities_.loop.spawn(keep_expiring(pause ? *pause : 0ms));
}

Task<Result<Duration>> Expiry::expire_all() {
  CO_ASSIGN(auto records, co_await facilities_.store.call(store::list_sandboxes_with_ttl));
  const std::vector<EntryPtr> entries = registry_.entries_for(std::move(records));
  Duration pause = longest_pause;
  for (const EntryPtr& entry : entries) {
    CO_ASSIGN(const Duration left, co_await expire(entry));
    pause = std::min(pause, left);
  }
  // A `--rm` run waits for its sync, or a daemon has died between its end and its removal.
  CO_ASSIGN(records, co_await facilities_.store.call(store::list_overdue_sandboxes));
  const std::vector<EntryPtr> overdue = registry_.entries_for(std::move(records));
  for (const EntryPtr& entry : overdue) {
    if (entry->record().jail.setup || !entry->check_usable()) continue;
    const auto locked = entry->try_lock();
    Duration left = pause_for_a_sync;
    if (locked && entry->state() == State::Stopped)
      left = co_await erase_once_synced(entry, "it was to go at its end");
    pause = std::min(pause, left);
  }
  co_return pause;
}

Task<Result<Duration>> Expiry::expire(EntryPtr entry) {
  const auto sandbox = Sandbox::from(entry->record());
  const auto ttl = sandbox ? ttl_of(*sandbox, facilities_.config) : std::nullopt;
  if (!ttl || !entry->check_usable()) co_return longest_pause;
  const auto locked = entry->try_lock();
  if (!locked || entry->has_jail()) co_return 0ms;
  CO_ASSIGN(const std::int64_t used,
            co_await facilities_.store.call(store::last_used, sandbox->id));
  const Duration left = Duration(used - now_ms()) + *ttl;
  if (left > 0ms) co_return left;
  const char* why = sandbox->settings.unfilled ? "it was not whole" : "its limits.ttl has passed";
  co_return co_await erase_once_synced(entry, why);
}

Task<Duration> Expiry::erase_once_synced(EntryPtr entry, std::string why) {
  const Record record = entry->record();
  const Status synced = co_await supervisor_.check_synced(record);
  if (!synced) co_return pause_for_a_sync;
  const Status erased = co_await supervisor_.erase(entry);
  log_line(erased ? fmt::format("deleted {} of {}: {}", record.name, record.owner, why)
                  : erased.error().within("cannot delete " + record.name).message);
  co_return longest_pause;
}

Task<> Expiry::keep_expiring(Duration pause) {
  for (;;) {
    co_await news_.wait(pause);
    const auto began = std::chrono::steady_clock::now();
    const auto next = co_await expire_all();
    if (!next) log_line(next.error().within("cannot apply limits.ttl").message);
    // This may take a tenth of the time, and no more.
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
    const Duration rest = std::max<Duration>(spent * 9, 500ms);
    co_await sleep_for(rest);
    pause = (next ? *next : longest_pause) - rest;
  }
}

}  // namespace paddock::supervisor
