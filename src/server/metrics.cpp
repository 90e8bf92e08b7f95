#include "server/metrics.h"

#include "approvals/approvals.h"
#include "base/log.h"
#include "contract/events/daemon.h"
#include "llmproxy/ledger.h"
#include "store/daemon_timeline.h"

namespace paddock::server {
namespace {

double age_of(std::int64_t time) {
  return time == 0 ? 0 : static_cast<double>(std::max<std::int64_t>(0, now_ms() - time)) / 1000;
}

double dollars(std::int64_t nanos) {
  return static_cast<double>(nanos) / store::nanos_per_dollar;
}

void add_health(Exposition& out, const api::Checks& checks, const DiskFigures& disk) {
  out.gauge("paddock_ready", "Whether jails can start.").sample(api::is_ready(checks) ? 1 : 0);
  out.gauge("paddock_check_ok", "Whether each check of /healthz passes.");
  for (const api::Check& one : checks) out.sample("check", one.name, one.problem.empty() ? 1 : 0);
  out.gauge("paddock_disk_size_bytes", "Size of the state folder's file system.").sample(disk.size);
  out.gauge("paddock_disk_free_bytes", "Room that is left on it.").sample(disk.free);
  out.gauge("paddock_database_bytes", "Size of the database with its log.").sample(disk.database);
}

// An imported timeline can bring kinds of any name. The known ones are there from the start, since
// increase() misses the first event of a series that is new.
void add_events(Exposition& out, const store::EventCounts& counts) {
  std::map<std::string_view, std::int64_t> by_kind{{"other", 0}};
  for (const events::Listing& kind : events::all_kinds) by_kind[kind.name] = 0;
  for (const auto& [kind, count] : counts.by_kind)
    by_kind[by_kind.contains(kind) ? std::string_view(kind) : "other"] += count;
  out.counter("paddock_events_total", "Events on all timelines, by kind.");
  for (const auto& [kind, count] : by_kind) out.sample("kind", kind, count);
}

void add_spending(Exposition& out, const store::Figures& figures,
                  const config::DaemonConfig& config) {
  const auto by_caller = [&](const std::map<std::string, store::Amount>& sums, auto value_of) {
    for (const auto& [caller, sum] : sums) out.sample("caller", caller, value_of(sum));
  };
  const auto cost = [](const store::Amount& sum) { return dollars(sum.cost); };
  const auto tokens = [](const store::Amount& sum) { return sum.tokens; };
  out.counter("paddock_cost_usd_total", "What model calls have cost.");
  by_caller(figures.spent, cost);
  out.counter("paddock_tokens_total", "Tokens of model calls, cached ones included.");
  by_caller(figures.spent, tokens);
  out.gauge("paddock_daily_cost_usd", "Cost since midnight UTC.");
  by_caller(figures.spent_today, cost);
  out.gauge("paddock_daily_tokens", "Tokens since midnight UTC.");
  by_caller(figures.spent_today, tokens);
  out.gauge("paddock_daily_cost_cap_usd", "The daily cap on cost, where there is one.");
  for (const auto& [caller, sum] : figures.spent) {
    if (const auto cap = config.daily_caps_of(caller).cost_usd) out.sample("caller", caller, *cap);
  }
  out.gauge("paddock_daily_tokens_cap", "The daily cap on tokens, where there is one.");
  for (const auto& [caller, sum] : figures.spent) {
    if (const auto cap = config.daily_caps_of(caller).tokens) out.sample("caller", caller, *cap);
  }
}

void add_queues(Exposition& out, const store::Figures& figures,
                const config::TriggerConfig& config) {
  std::map<std::string, store::Backlog> queues;
  if (config.slack.bot_token) queues["@slack"];
  for (const auto& [name, trigger] : config.triggers) queues[name];
  for (const auto& [origin, open] : figures.open_jobs)
    queues[origin.empty() ? "@slack" : origin] = open;
  out.gauge("paddock_runs_open", "Runs of the team's agent that wait or are at work.");
  for (const auto& [name, open] : queues) out.sample("trigger", name, open.count);
  out.gauge("paddock_runs_oldest_seconds", "Age of the oldest of those.");
  for (const auto& [name, open] : queues) out.sample("trigger", name, age_of(open.oldest));
}

void add_approvals(Exposition& out, const approvals::Approvals& approvals) {
  const auto open = approvals.open();
  out.gauge("paddock_approvals_waiting", "Approvals that wait for a person.").sample(open.size());
  out.gauge("paddock_approvals_oldest_seconds", "Age of the oldest of those.")
      .sample(age_of(open.empty() ? 0 : open.front()->created_at));
}

void add_audit(Exposition& out, const store::Figures& figures, const store::DaemonTimeline& trail) {
  out.gauge("paddock_audit_unshipped_events", "Events that a sink lacks.");
  for (const auto& [sink, lacks] : figures.unshipped) out.sample("sink", sink, lacks.count);
  out.gauge("paddock_audit_lag_seconds", "Age of the first of those.");
  for (const auto& [sink, lacks] : figures.unshipped)
    out.sample("sink", sink, age_of(lacks.oldest));
  out.counter("paddock_auth_failures_total", "Failed logins and bad signatures.");
  out.sample("kind", "login", trail.attempts(events::login_failed.name));
  out.sample("kind", "signature", trail.attempts(events::signature_failed.name));
}

}  // namespace

Metrics::Metrics(const Facilities& facilities, const supervisor::Lifecycle& lifecycle,
                 Health& health)
    : facilities_(facilities),
      lifecycle_(lifecycle),
      health_(health),
      reading_(facilities.loop, 0s, [this] { return read_database(); }) {}

Task<Status> Metrics::read_database() {
  Strings owners;
  for (const auto& [name, caller] : facilities_.config.callers) owners.push_back(name);
  if (!facilities_.config.is_service()) owners = {"personal"};
  const store::EventCounts known = figures_.events;
  CO_ASSIGN(figures_, co_await facilities_.store.call(store::read_figures, owners, known));
  co_return done;
}

void Metrics::add_activity(Exposition& out) const {
  out.gauge("paddock_jails_running", "Jails that are running.")
      .sample(lifecycle_.registry.count_jails());
  out.histogram("paddock_jail_start_seconds", "Time until a new jail's command runs.",
                lifecycle_.starter.start_times());
  out.gauge("paddock_model_calls_under_way", "Model calls that have been sent and not settled.")
      .sample(figures_.calls_under_way);
  out.histogram("paddock_model_call_seconds", "Time from a model request to the end of its reply.",
                facilities_.ledger.call_times);
  out.counter("paddock_reloads_total", "Reloads of the configuration.");
  out.sample("result", "ok", good_reloads_);
  out.sample("result", "failed", bad_reloads_);
}

Task<std::string> Metrics::render() {
  const auto deadline = Probe::Clock::now() + Probe::patience;
  const std::uint64_t reading = reading_.ask();
  const api::Checks checks = co_await health_.check();
  const Status read = co_await reading_.answer(reading, deadline);
  Exposition out;
  add_health(out, checks, health_.disk());
  out.gauge("paddock_figures_fresh", "Whether the database gave its figures for this scrape.")
      .sample(read ? 1 : 0);
  add_activity(out);
  add_approvals(out, facilities_.approvals);
  add_audit(out, figures_, facilities_.trail);
  add_spending(out, figures_, facilities_.config);
  // Zeros in place of what was never read would look like a counter's reset.
  if (read || figures_.events.last_id > 0) {
    add_queues(out, figures_, facilities_.config.triggers);
    add_events(out, figures_.events);
  }
  co_return out.text();
}

}  // namespace paddock::server
