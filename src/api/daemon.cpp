#include "api/daemon.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "api/call.h"
#include "api/peer.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/unix_socket.h"
#include "generated/version.h"
#include "http/authority.h"
#include "http/resolver.h"
#include "http/server.h"
#include "http/upstream.h"
#include "policy/daemon_config.h"
#include "policy/loader.h"
#include "store/store.h"

namespace paddock::api {
namespace {

using Clock = std::chrono::steady_clock;

class Refuser final : public http::Handler {
 public:
  explicit Refuser(Error error) : error_(std::move(error)) {}
  Task<http::Response> handle(http::Request /*request*/) override {
    co_return error_response(error_);
  }

 private:
  Error error_;
};

// Serves the control socket.
class Server {
 public:
  Server(const supervisor::Services& services, Duration idle_exit)
      : services_(services), supervisor_(services), idle_exit_(idle_exit) {}

  Task<Status> run(AsyncFd& stop_signals, Fd& ready) {
    CO_TRY(co_await supervisor_.adopt_all());
    CO_TRY(listen());
    log_line(fmt::format("paddock {} is listening on {}", version, services_.state.socket()));
    ready.reset();
    const Duration tick = std::min<Duration>(idle_exit_, 1s);
    for (;;) {
      const Status signalled = co_await stop_signals.readable(tick);
      // A daemon whose folder was deleted can never be reached again.
      if (signalled || !exists(services_.state.daemon_lock())) break;
      if (!is_idle()) last_busy_ = Clock::now();
      if (std::chrono::floor<Duration>(Clock::now() - last_busy_) < idle_exit_) continue;
      // A client that connected just before the socket went is still served.
      unlink(services_.state.socket().c_str());
      const auto before = last_busy_;
      co_await sleep_for(100ms);
      if (is_idle() && last_busy_ == before) break;
      CO_TRY(listen());
    }
    unlink(services_.state.socket().c_str());
    log_line("stopping");
    co_return done;
  }

 private:
  bool is_idle() const { return connections_ == 0 && !supervisor_.has_jails(); }

  Status listen() {
    ASSIGN(Fd socket, listen_unix(services_.state.socket()));
    if (listener_) listener_->close();
    listener_ = std::make_shared<AsyncFd>(std::move(socket));
    services_.loop.spawn(accept_all(listener_));
    return done;
  }

  Task<> accept_all(std::shared_ptr<AsyncFd> listener) {
    for (;;) {
      auto socket = co_await listener->accept();
      if (!socket) co_return;
      ++connections_;
      services_.loop.spawn(serve(std::move(*socket)));
    }
  }

  Task<> serve(Fd socket) {
    const Result<std::string> owner = identify_peer(socket.get());
    std::unique_ptr<http::Handler> handler;
    http::ServeOptions options;
    if (owner) {
      handler = std::make_unique<Router>(services_, supervisor_, *owner);
      options.idle = forever;  // a reader of output may pause for as long as it likes
    } else {
      handler = std::make_unique<Refuser>(owner.error());
      options.idle = 1s;
    }
    const Cleanup hangup =
        services_.loop.on_hangup(socket.get(), [&] { options.abandoned->cancel(); });
    const auto stream = std::make_shared<http::Stream>(std::move(socket));
    co_await http::serve(stream, *handler, options);
    --connections_;
    last_busy_ = Clock::now();
  }

  const supervisor::Services& services_;
  supervisor::Supervisor supervisor_;
  Duration idle_exit_;
  std::shared_ptr<AsyncFd> listener_;
  size_t connections_ = 0;
  Clock::time_point last_busy_ = Clock::now();
};

// One daemon for each state folder. An earlier one may be just leaving.
Result<Fd> take_lock(const StateFolder& state) {
  ASSIGN(Fd lock, open_file(state.daemon_lock(), O_RDWR | O_CREAT, 0600));
  for (int attempt = 0; flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++attempt) {
    if (errno != EWOULDBLOCK) return os_error("cannot lock {}", state.daemon_lock());
    if (attempt == 1000 || (attempt > 10 && connect_unix(state.socket()))) {
      return fail(Fault::Conflict, "a daemon is already running for {}", state.path());
    }
    std::this_thread::sleep_for(10ms);
  }
  return lock;
}

Result<policy::DaemonConfig> load_config(const std::string& named, const StateFolder& state) {
  const std::string path = named.empty() ? state.config() : named;
  if (named.empty() && !exists(path)) return policy::DaemonConfig();
  ASSIGN(std::string text, read_file(path, policy::max_profile_bytes));
  return policy::parse_daemon_config({path, std::move(text)});
}

int conclude(const Status& outcome, const Fd& ready) {
  if (outcome) return 0;
  const std::string message = printable(outcome.error().message, "\n");
  if (ready) ignore(write_all(ready.get(), message));
  ignore(write_all(STDERR_FILENO, fmt::format("paddock: {}\n", message)));
  return 125;
}

// Tasks are still suspended at this point, so nothing is destroyed; what matters is committed.
Task<> serve_and_exit(Server& server, store::Store& store, AsyncFd& stop_signals, Fd& ready) {
  const Status outcome = co_await server.run(stop_signals, ready);
  ignore(co_await store.call(store::checkpoint));
  _exit(conclude(outcome, ready));
}

Status start(const std::string& config_file, Fd& ready) {
  umask(077);
  // No core dump and no debugger: this process holds the secrets.
  prctl(PR_SET_DUMPABLE, 0);
  prctl(PR_SET_NAME, "paddock-daemon");
  ignore(signal(SIGPIPE, SIG_IGN));
  ignore(signal(SIGCHLD, SIG_DFL));
  ASSIGN(Fd signals, catch_signals({SIGTERM, SIGINT}));
  ASSIGN(const StateFolder state, StateFolder::from_environment());
  ASSIGN(const policy::DaemonConfig config, load_config(config_file, state));
  ASSIGN(const Fd lock, take_lock(state));
  jail::Launcher launcher;
  raise_descriptor_limit();
  TRY(launcher.start());

  Loop loop;
  ASSIGN(auto database, store::Database::open(state.database()));
  ASSIGN(const std::string roots, http::find_trusted_roots());
  ASSIGN(const auto authority, http::Authority::open(state.authority(), roots));
  ASSIGN(const auto upstream, http::Upstream::create(loop, roots));
  Workers workers(loop, 4);
  store::Store store(loop, std::move(database));
  http::Resolver resolver(loop);
  const supervisor::Services services{loop,       workers,  state,     store,
                                      *authority, resolver, *upstream, launcher};
  Server server(services, config.idle_exit.value_or(ready ? 5min : forever));
  AsyncFd stop_signals(std::move(signals));
  loop.run(serve_and_exit(server, store, stop_signals, ready));
  return done;
}

}  // namespace

int run_daemon(const std::string& config_file, int ready) {
  Fd pipe(ready);
  if (pipe) {
    // The CLI waits for this first process, and must not be left with the daemon as its child.
    const pid_t child = fork();
    if (child < 0) return conclude(os_error("cannot start a process"), pipe);
    if (child > 0) _exit(0);
    fcntl(ready, F_SETFD, FD_CLOEXEC);
  }
  return conclude(start(config_file, pipe), pipe);
}

}  // namespace paddock::api
