#include "server/server.h"

#include <sys/signalfd.h>

#include <csignal>

#include "api/call.h"
#include "approvals/approvals.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/size_notice.h"
#include "base/systemd.h"
#include "checkpoints/checkpoints.h"
#include "contract/events/daemon.h"
#include "generated/version.h"
#include "operations/amendments.h"
#include "operations/disk/tally.h"
#include "profiles/loader.h"
#include "sandbox/kept_secrets.h"
#include "server/pages_tls.h"
#include "server/retention.h"
#include "store/daemon_timeline.h"
#include "supervisor/grants.h"

namespace paddock::server {
namespace {

events::Configured configured(const std::string& path, const config::DaemonConfig& config) {
  events::Configured event{.version = version, .file = path, .sha256 = config.sha256};
  event.callers.reserve(config.callers.size());
  for (const auto& [name, caller] : config.callers) event.callers.push_back(name);
  return event;
}

}  // namespace

Result<config::DaemonConfig> load_config(const std::string& path, bool may_be_absent) {
  if (may_be_absent && !exists(path)) return config::DaemonConfig();
  ASSIGN(std::string text, read_file(path, profiles::max_profile_bytes));
  const std::string digest = hex(sha256({text}));
  ASSIGN(config::DaemonConfig config, config::parse_daemon_config({path, std::move(text)}));
  config.sha256 = digest;
  return config;
}

Server::Server(const Facilities& facilities, config::DaemonConfig& config, std::string config_path,
               Fd activated)
    : facilities_(facilities),
      config_(config),
      config_path_(std::move(config_path)),
      sync_(facilities),
      lifecycle_(facilities, std::bind_front(&transfer::Sync::flush, &sync_)),
      snapshots_(facilities, lifecycle_),
      ports_(facilities, lifecycle_.registry),
      backend_{facilities,
               lifecycle_,
               snapshots_,
               sync_,
               ports_,
               [this] { return reload_snapshots(); },
               [this] { return health_.check(); }},
      audit_(facilities),
      triggers_(facilities, lifecycle_),
      health_(facilities, audit_, triggers_),
      metrics_(facilities, lifecycle_, health_),
      monitoring_(facilities.loop, health_, metrics_),
      connections_(facilities.loop, backend_),
      socket_(facilities.loop, connections_, config,
              config.socket.empty() ? facilities.state.socket() : config.socket,
              std::move(activated)),
      tcp_(facilities.loop, facilities.workers, connections_, Protocol::Native),
      e2b_(facilities.loop, facilities.workers, connections_, Protocol::E2b),
      pages_(facilities.loop, facilities.workers, connections_, Protocol::Pages,
             std::bind_front(secure_for_pages, std::cref(facilities))),
      watch_(facilities, lifecycle_) {}

Task<Status> Server::run(AsyncFd& signals, Fd& ready) {
  CO_TRY(co_await audit_.start());
  if (config_.is_service())
    co_await facilities_.trail.record(events::daemon_started(configured(config_path_, config_)));
  co_await facilities_.bases.layers.start(facilities_.loop);
  facilities_.loop.spawn(lifecycle_.factory.clear_unfinished());
  co_await supervisor::forget_ungranted_answers(config_, facilities_.store);
  if (const Status resumed = co_await facilities_.approvals.resume(); !resumed)
    log_line(resumed.error().within("cannot take up the waiting approvals").message);
  CO_TRY(co_await lifecycle_.takeover.run());
  facilities_.loop.spawn(facilities_.kept.renew_hourly());
  co_await lifecycle_.expiry.start();
  lifecycle_.deadlines.start();
  co_await snapshots_.start();
  lifecycle_.pool.start();
  sync_.start();
  co_await start_retention(facilities_, lifecycle_.registry);
  facilities_.loop.spawn(facilities_.checkpoints.stores().collect_hourly());
  watch_.start();
  if (!config_.is_service()) facilities_.loop.spawn(measure_daily());
  if (config_.metrics) CO_TRY(monitoring_.start(*config_.metrics));
  CO_TRY(co_await ports_.start());
  if (const Status open = pages_.listen(config_.ports); !open)
    co_return open.error().within("the proxy for ports, which [ports] listen can move");
  CO_TRY(tcp_.listen(config_.api));
  CO_TRY(e2b_.listen(config_.e2b));
  CO_TRY(triggers_.start());
  CO_TRY(socket_.listen());
  log_line(fmt::format("paddock {} is listening on {}", version,
                       socket_.path().empty() ? "systemd's socket" : socket_.path()));
  // No client on TCP can start a daemon that has left.
  const Duration usual_idle_exit =
      ready && !config_.api.listen && !config_.e2b.listen && !config_.ports.listen ? 5min : forever;
  // Whoever started it may be slower to connect than idle_exit is long.
  if (ready) awaits_first_client_until_ = Clock::now() + 1min;
  ready.reset();
  notify_systemd("READY=1");
  const std::optional<Duration> watchdog = watchdog_interval();
  for (bool leaving = false; !leaving;) {
    const Duration idle_exit = config_.idle_exit.value_or(usual_idle_exit);
    const Duration tick = std::min({idle_exit, watchdog.value_or(1s), Duration(1s)});
    signalfd_siginfo signal{};
    ignore(co_await signals.read(reinterpret_cast<char*>(&signal), sizeof signal, tick));
    if (watchdog) notify_systemd("WATCHDOG=1");
    ports_.cut_lapsed();
    if (signal.ssi_signo == SIGHUP) {
      co_await reload();
      continue;
    }
    // No event tells of a folder above that is moved, so these are looked at with each tick.
    if (signal.ssi_signo != 0 || watch_.has_lost_database() || watch_.has_lost_lock()) break;
    if (!socket_.path().empty() && !exists(socket_.path())) ignore(socket_.listen());
    CO_ASSIGN(leaving, co_await leave_if_idle(idle_exit));
  }
  co_await leave();
  log_line("stopping");
  co_return done;
}

Task<> Server::leave() {
  co_await triggers_.finish();
  socket_.withdraw();
  // The whole folder may be on its way out, with the database yet to come.
  if (watch_.has_lost_lock() && !watch_.has_lost_database()) co_await sleep_for(1s);
  const bool is_lost = watch_.has_lost_database();
  if (is_lost) co_await watch_.end_all_jails();
  if (is_lost && !exists(facilities_.state.database())) facilities_.kept.drop_all_but({});
  // Heads of timelines that are gone would make the next database look tampered with.
  if (is_lost) co_return;
  co_await facilities_.trail.write_counts();
  co_await audit_.finish();
}

// The first wait keeps the walk away from the start for which the daemon has come.
Task<> Server::measure_daily() {
  const StateFolder& state = facilities_.state;
  const auto measure = [&state]() -> Status {
    if (!is_due_for_measuring(state)) return done;
    return note_size(state, operations::Tally::of({state.path()}).trees[state.path()].bytes);
  };
  for (Duration pause = 2min;; pause = 1h) {
    co_await sleep_for(pause);
    ignore(co_await facilities_.workers.run(measure));
  }
}

Task<Result<bool>> Server::leave_if_idle(Duration idle_exit) {
  const bool has_work = facilities_.checkpoints.stores().is_busy() || snapshots_.is_busy() ||
                        sync_.is_busy() || triggers_.is_busy();
  const bool awaits_client =
      !connections_.has_had_any() && Clock::now() < awaits_first_client_until_;
  if (!is_idle() || has_work || awaits_client) last_busy_ = Clock::now();
  last_busy_ = std::max(last_busy_, connections_.last_ended());
  if (std::chrono::floor<Duration>(Clock::now() - last_busy_) < idle_exit) co_return false;
  if (socket_.path().empty()) co_return true;
  // A client that connected just before the socket went is still served.
  socket_.withdraw();
  const auto before = connections_.last_ended();
  co_await sleep_for(100ms);
  if (is_idle() && connections_.last_ended() == before) co_return true;
  CO_TRY(socket_.listen());
  co_return false;
}

// The user of a personal daemon does not know that one is running.
Task<Status> Server::reload_snapshots() {
  if (config_.is_service()) co_return done;
  const auto load = [&] { return load_config(config_path_, true); };
  CO_ASSIGN(config::DaemonConfig fresh, co_await facilities_.workers.run(load));
  config_.snapshots = std::move(fresh.snapshots);
  co_return done;
}

Task<> Server::reload() {
  std::optional<http::TlsServer> tls;
  std::optional<http::TlsServer> e2b_tls;
  std::optional<http::TlsServer> pages_tls;
  const auto load = [&]() -> Result<config::DaemonConfig> {
    ASSIGN(auto config, load_config(config_path_, false));
    ASSIGN(tls, open_tls(config.api));
    ASSIGN(e2b_tls, open_tls(config.e2b));
    ASSIGN(pages_tls, open_tls(config.ports));
    return config;
  };
  auto fresh = co_await facilities_.workers.run(load);
  if (fresh && (fresh->launcher != config_.launcher || fresh->socket != config_.socket ||
                fresh->metrics != config_.metrics || fresh->proxy != config_.proxy ||
                fresh->no_proxy != config_.no_proxy || fresh->extra_cas != config_.extra_cas)) {
    fresh = fail("{}: launcher, socket, metrics, proxy and extra_cas change only with a restart",
                 config_path_);
  }
  if (fresh &&
      (fresh->api.listen != config_.api.listen || fresh->e2b.listen != config_.e2b.listen ||
       fresh->ports.listen != config_.ports.listen ||
       fresh->triggers.listen != config_.triggers.listen))
    fresh = fail(
        "{}: api.listen changes only with a restart, and so do e2b.listen, ports.listen and "
        "triggers.listen",
        config_path_);
  const events::Entry event = fresh
                                  ? events::daemon_reloaded(configured(config_path_, *fresh))
                                  : events::reload_failed({printable(fresh.error().message, "\n")});
  co_await facilities_.trail.record(event);
  metrics_.count_reload(static_cast<bool>(fresh));
  if (fresh) {
    config_ = std::move(*fresh);
    tcp_.use(std::move(tls));
    e2b_.use(std::move(e2b_tls));
    pages_.use(std::move(pages_tls));
    for (const supervisor::EntryPtr& entry : lifecycle_.registry.all_in_use()) {
      lifecycle_.supervisor.enforce_grant(entry);
      lifecycle_.quotas.watch(entry->record().owner);
    }
    connections_.cut_revoked();
    ports_.cut_lapsed();
    operations::refresh_budgets(facilities_, lifecycle_.registry);
    if (const Status renewed = triggers_.reload(); !renewed) log_line(renewed.error().message);
    co_await supervisor::forget_ungranted_answers(config_, facilities_.store);
    const Status shipping = co_await audit_.reconfigure();
    if (!shipping) log_line(shipping.error().message);
    log_line("reloaded " + config_path_);
    co_return;
  }
  for (const std::string& line : split(fresh.error().message, "\n")) log_line(line);
  log_line("the reload failed, and the old configuration stays");
}

}  // namespace paddock::server
