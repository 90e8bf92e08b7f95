// What happens to a sandbox that nobody uses: it sleeps, and in the end it is deleted.

#include <algorithm>

#include "policy/daemon_config.h"
#include "policy/loader.h"
#include "supervisor/supervisor.h"

namespace paddock::supervisor {
namespace {

constexpr Duration longest_pause = 10min;

std::optional<Duration> ttl_of(const Sandbox& sandbox, const policy::DaemonConfig& config) {
  const std::optional<Duration> ttl = sandbox.profile.limits.ttl;
  const auto granted = config.profiles.find(sandbox.settings.profile_name);
  if (!ttl || granted == config.profiles.end()) return ttl;
  // An operator who has raised the limit since, or dropped it, does not want the sandbox gone.
  const auto current = policy::combine(granted->second);
  if (!current || !current->limits.ttl) return std::nullopt;
  return std::max(ttl, current->limits.ttl);
}

}  // namespace

Task<Status> Supervisor::set_asleep(Record record, JailFacts facts, bool asleep) {
  if (std::exchange(facts.asleep, asleep) == asleep) co_return done;
  const Json encoded = facts.encode();
  const Json event = JsonObject();
  const std::string kind = asleep ? "sandbox.asleep" : "sandbox.stopped";
  co_return co_await services_.store.call(store::change_jail, record.id, encoded, kind, event);
}

Task<Result<std::shared_ptr<Session>>> Supervisor::awake(Record record) {
  if (!services_.config.is_service()) co_return session_of(record);
  if (const auto last = any_session_of(record); last && (*last)->ending().cancelled())
    co_await (*last)->wait_until_announced();
  // Of several requests that come together, the first starts the jail.
  while (!running_.contains(record.id) || busy_.contains(record.id)) {
    CO_ASSIGN(record,
              co_await services_.store.call(store::find_sandbox, record.owner, record.name));
    if (busy_.contains(record.id)) {
      co_await sleep_for(10ms);
      continue;
    }
    if (running_.contains(record.id) || !JailFacts::decode(record.jail).asleep) break;
    RunRequest request;
    request.wake = true;
    Secrets none;
    CO_TRY(co_await start(record, request, std::move(none)));
  }
  co_return session_of(record);
}

void Supervisor::begin_ttl(const Record& record) {
  if (!contains(to_text(record.profile), "ttl")) return;
  has_new_ttl_ = true;
  ttl_begun_.notify();
}

// Returns the time until the next one is due.
Task<Result<Duration>> Supervisor::expire() {
  CO_ASSIGN(const auto records, co_await services_.store.call(store::list_sandboxes_with_ttl));
  Duration pause = longest_pause;
  for (const Record& record : records) {
    const auto sandbox = Sandbox::from(record);
    const auto ttl = sandbox ? ttl_of(*sandbox, services_.config) : std::nullopt;
    if (!ttl) continue;
    const auto time_left = [&](std::int64_t used) { return Duration(used - now_ms()) + *ttl; };
    CO_ASSIGN(std::int64_t used, co_await services_.store.call(store::last_used, record.id));
    if (time_left(used) > 0ms) {
      pause = std::min(pause, time_left(used));
      continue;
    }
    const auto claimed = claim(record);
    if (!claimed) pause = 0ms;
    if (!claimed || running_.contains(record.id)) continue;
    // It may have come and gone while that was read.
    CO_ASSIGN(used, co_await services_.store.call(store::last_used, record.id));
    if (time_left(used) > 0ms) continue;
    const Status erased = co_await erase(record);
    log_line(erased ? fmt::format("deleted {} of {}: its limits.ttl has passed", record.name,
                                  record.owner)
                    : erased.error().within("cannot delete " + record.name).message);
  }
  co_return pause;
}

Task<> Supervisor::start_expiring() {
  const auto pause = co_await expire();
  services_.loop.spawn(keep_expiring(pause ? *pause : 0ms));
}

Task<> Supervisor::keep_expiring(Duration pause) {
  for (;;) {
    if (!has_new_ttl_ && pause > 0ms) co_await ttl_begun_.wait(pause);
    has_new_ttl_ = false;
    const auto began = std::chrono::steady_clock::now();
    const auto next = co_await expire();
    if (!next) log_line(next.error().within("cannot apply limits.ttl").message);
    // This may take a tenth of the time, and no more.
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
    const Duration rest = std::max<Duration>(spent * 9, 500ms);
    co_await sleep_for(rest);
    pause = (next ? *next : longest_pause) - rest;
  }
}

}  // namespace paddock::supervisor
