#include <algorithm>
#include <deque>

#include "approvals/approvals.h"
#include "plan/plan.h"
#include "policy/default_limits.h"
#include "session/watchers.h"
#include "workspace/tree.h"

namespace paddock::session {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration sample_interval = 250ms;
constexpr Duration quiet_interval = 1s;

policy::Limits limits_of(const Sandbox& sandbox) {
  policy::Limits limits = sandbox.profile.limits;
  if (!limits.idle && sandbox.in_service() && !sandbox.is_companion())
    limits.idle = policy::default_idle_in_service;
  return limits;
}

class LimitWatcher {
 public:
  explicit LimitWatcher(Session& session)
      : session_(session),
        limits_(limits_of(session.sandbox())),
        resources_(plan::resources_for(limits_)) {}

  Task<> run() {
    for (bool running = true; running;) {
      running = co_await session_.pause_for(interval());
      check_kernel_counters();
      if (!limits_.disk && (!limits_.idle || Clock::now() < sampled_at_ + *limits_.idle / 200))
        continue;
      const auto asked = Clock::now();
      const JsonObject nothing_more;
      const jail::Message usage = co_await session_.init().ask("usage", nothing_more);
      // A frozen jail may answer only when it is thawed, and was not idle by choice.
      if (Clock::now() - asked > 2s || session_.oversight().is_frozen() || waits_for_a_person())
        active_at_ = Clock::now();
      if (running) check_idleness(usage.body);
      if (limits_.disk && (!running || Clock::now() >= next_walk_)) co_await check_disk(usage.body);
    }
  }

 private:
  // A thousand quiet jails would keep half a core busy at the quicker pace.
  Duration interval() {
    const auto now = Clock::now();
    const std::uint64_t traffic = session_.commands().traffic();
    if (std::exchange(traffic_seen_, traffic) != traffic) stirred_at_ = now;
    const bool is_quiet =
        now - stirred_at_ > 10s && !limits_.disk && limits_.idle.value_or(forever) >= 1min;
    return is_quiet ? quiet_interval : sample_interval;
  }

  void check_kernel_counters() {
    const jail::JailGroup& group = session_.init().jail().group;
    if (group.memory_kills() > 0) {
      session_.hit_limit("memory", format_size(resources_.memory), "the kernel killed a process",
                         false);
    }
    const std::int64_t refused = group.refused_forks();
    if (std::exchange(refused_forks_, refused) >= refused) return;
    // A build that touches the limit goes on. A fork bomb keeps at it.
    stirred_at_ = Clock::now();
    pids_hits_.push_back(stirred_at_);
    while (pids_hits_.front() < Clock::now() - 10s) pids_hits_.pop_front();
    const bool persistent = pids_hits_.size() >= 4;
    session_.hit_limit(
        "pids", std::to_string(resources_.pids),
        persistent ? "the jail kept at it, and was ended" : "a new process or thread was refused",
        persistent);
  }

  bool waits_for_a_person() const {
    return std::ranges::any_of(
        session_.facilities().approvals.open(),
        [&](const approvals::Approval* one) { return one->asker.id == session_.sandbox().id; });
  }

  // Idle is no input, output or network traffic, and under a tenth of one CPU.
  void check_idleness(const Json& usage) {
    const auto now = Clock::now();
    const std::int64_t cpu_ms = number_of(usage, "cpu_ms");
    const std::uint64_t traffic = session_.commands().traffic() + number_of(usage, "network_bytes");
    const Duration used(cpu_ms - std::exchange(cpu_ms_, cpu_ms));
    const bool busy = used * 10 > now - std::exchange(sampled_at_, now);
    if (std::exchange(traffic_, traffic) != traffic || busy) active_at_ = now;
    if (limits_.idle && now - active_at_ >= *limits_.idle) {
      session_.hit_limit("idle", format_duration(*limits_.idle), "the jail was ended", true);
    }
  }

  Task<> check_disk(const Json& usage) {
    const auto began = Clock::now();
    const JailFacts& facts = session_.sandbox().jail;
    const auto measure = [trees = facts.disk_trees] { return workspace::disk_usage(trees); };
    const std::int64_t on_disk = co_await session_.facilities().workers.run(measure);
    // Walking a large tree may take a tenth of the time, and no more.
    next_walk_ = Clock::now() + (Clock::now() - began) * 9;
    const std::int64_t limit = limits_.disk.value_or(0);
    if (on_disk - facts.disk_before + number_of(usage, "temporary_bytes") >= limit) {
      session_.hit_limit("disk", format_size(limit), "the jail was ended", true);
    }
  }

  Session& session_;
  const policy::Limits limits_;
  const jail::Resources resources_;
  std::int64_t refused_forks_ = 0;
  std::deque<Clock::time_point> pids_hits_;
  std::int64_t cpu_ms_ = 0;
  std::uint64_t traffic_ = 0;
  Clock::time_point sampled_at_ = Clock::now();
  Clock::time_point active_at_ = Clock::now();
  std::uint64_t traffic_seen_ = 0;
  Clock::time_point stirred_at_ = Clock::now();
  Clock::time_point next_walk_;
};

// One question to init every five seconds, and an hour of answers. A frozen jail leaves a gap.
Task<> sample_resources(Session& session) {
  constexpr size_t max_samples = 720;
  constexpr size_t quick_samples = 3;  // so that a new jail soon has something to show
  std::vector<contract::Sample>& samples = session.samples;
  std::optional<std::int64_t> cpu_before;
  Clock::time_point before;
  for (;;) {
    const bool running = co_await session.pause_for(samples.size() < quick_samples ? 1s : 5s);
    if (!running) co_return;
    const JsonObject nothing_more;
    const jail::Message usage = co_await session.init().ask("usage", nothing_more);
    const std::int64_t cpu_ms = number_of(usage.body, "cpu_ms");
    const Duration elapsed = std::chrono::ceil<Duration>(Clock::now() - before);
    before = Clock::now();
    const auto earlier = std::exchange(cpu_before, cpu_ms);
    if (!earlier) continue;
    if (samples.size() == max_samples) samples.erase(samples.begin());
    const std::int64_t used = std::clamp<std::int64_t>(cpu_ms - *earlier, 0, INT32_MAX);
    samples.push_back({.time_ms = now_ms(),
                       .cpu_percent = used * 100 / elapsed.count(),
                       .memory_bytes = number_of(usage.body, "memory_bytes"),
                       .processes = number_of(usage.body, "processes")});
  }
}

}  // namespace

Task<> watch_limits(Session& session) {
  session.add_watcher(sample_resources(session));
  if (session.sandbox().is_personal()) session.add_watcher(watch_servers(session));
  LimitWatcher watcher(session);
  co_await watcher.run();
}

}  // namespace paddock::session
