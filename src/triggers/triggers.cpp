#include "triggers/triggers.h"

#include <algorithm>

#include "base/log.h"
#include "config/daemon_config.h"
#include "triggers/queue.h"

namespace paddock::triggers {
namespace {

constexpr std::int64_t minutes_made_up = 60;

}  // namespace

bool Triggers::is_busy() const {
  const config::TriggerConfig& config = facilities_.config.triggers;
  return config.slack.bot_token || !config.triggers.empty() || !runs_.empty();
}

bool Triggers::has_room_for(const store::Job& job) const {
  const config::TriggerConfig& config = facilities_.config.triggers;
  const bool for_slack = job.origin.empty();
  const auto is_rival = [&](const auto& entry) {
    return entry.second->is_from_slack() == for_slack && entry.second->is_working();
  };
  return std::ranges::count_if(runs_, is_rival) <
         (for_slack ? config.slack.max_running : config.max_running);
}

Task<> Triggers::see_through(std::shared_ptr<Run> run, std::string lane) {
  const Order& order = run->errand().order;
  const bool is_a_link = !order.subject.empty() && !run->errand().ends_a_loop();
  if (is_a_link) chains_.begin(order.subject, order.depth, now_ms());
  const Status closed = co_await run->perform();
  if (is_a_link) chains_.end(order.subject, now_ms());
  if (!closed) {
    log_line(closed.error().within(lane).message);
    co_await sleep_for(5s);
  }
  runs_.erase(lane);
  has_changed_ = true;
}

Task<Status> Triggers::dispatch() {
  CO_ASSIGN(const auto jobs, co_await facilities_.store.call(store::list_open_jobs));
  std::map<std::string, std::int64_t> lanes;  // how many jobs each has
  for (const store::Job& job : jobs) {
    if (++lanes[job.lane] == 1 && !runs_.contains(job.lane) && has_room_for(job)) {
      CO_ASSIGN(const store::Job whole, co_await facilities_.store.call(store::load_job, job.id));
      if (!whole.open) continue;
      auto errand = Errand::of(facilities_, whole);
      if (!errand) {
        log_line(errand.error().within("cannot read the job of " + job.lane).message);
        continue;
      }
      const auto run = runs_[job.lane] =
          std::make_shared<Run>(std::move(*errand), lifecycle_, slack_.api());
      facilities_.loop.spawn(see_through(run, job.lane));
    }
  }
  for (const auto& [lane, run] : runs_) run->set_waiting(lanes[lane] - 1);
  co_return done;
}

// A button names its job, so a late press cannot stop the thread's next run.
Task<Status> Triggers::stop(std::string job, std::string user) {
  const auto found = std::ranges::find_if(runs_, [&](const auto& entry) {
    const Run& run = *entry.second;
    return run.is_from_slack() && run.is_working() && std::to_string(run.id()) == job;
  });
  if (found == runs_.end()) co_return fail("That run is not at work now.");
  const std::shared_ptr<Run> run = found->second;
  co_return co_await run->stop_for(user);
}

// A time that was missed is made up for once, within the hour. One that comes while the last run is
// not over is skipped.
Task<Status> Triggers::tick(std::string name) {
  const auto& all = facilities_.config.triggers.triggers;
  if (!all.contains(name)) co_return done;
  const config::Trigger trigger = all.at(name);
  const Duration unit = trigger.every.value_or(1min);
  const std::int64_t now = now_ms() / unit.count();
  if (last_slots_[name] == now) co_return done;
  std::int64_t slot = now;
  if (trigger.cron) {
    const std::string any_lane;
    CO_ASSIGN(const bool has_run,
              co_await facilities_.store.call(store::has_had_job, name, any_lane));
    const std::int64_t earliest =
        std::max(last_slots_[name] + 1, has_run ? now - minutes_made_up : now);
    while (slot >= earliest && !trigger.cron->matches(slot, trigger.zone)) --slot;
    if (slot < earliest) slot = 0;
  }
  CO_ASSIGN(const auto jobs, co_await facilities_.store.call(store::list_open_jobs));
  if (slot != 0 && std::ranges::count(jobs, name, &store::Job::origin) == 0) {
    const std::string time = format_time(slot * unit.count());
    const Order order{.delivery = time};
    CO_TRY(co_await enqueue(facilities_, name, time, order));
  }
  last_slots_[name] = now;
  co_return done;
}

Task<> Triggers::keep_going() {
  for (std::uint64_t commits = 0;;) {
    Strings schedules;
    for (const auto& [name, trigger] : facilities_.config.triggers.triggers) {
      if (trigger.signature.empty()) schedules.push_back(name);
    }
    Status went = done;
    for (const std::string& name : schedules) {
      const Status ticked = co_await tick(name);
      if (!ticked) went = ticked;
    }
    const std::uint64_t before = std::exchange(commits, facilities_.store.commits());
    if (is_busy() && (std::exchange(has_changed_, false) || before != commits)) {
      const Status dispatched = co_await dispatch();
      if (!dispatched) went = dispatched;
    }
    if (!went) log_line(went.error().within("triggers").message);
    has_changed_ = has_changed_ || !went;
    co_await sleep_for(went && is_busy() ? 100ms : 2s);
  }
}

Status Triggers::start() {
  if (!facilities_.config.is_service()) return done;
  TRY(listener_.start());
  facilities_.loop.spawn(slack_.stay_connected());
  facilities_.loop.spawn(slack_.post_approvals());
  facilities_.loop.spawn(keep_going());
  return done;
}

}  // namespace paddock::triggers
