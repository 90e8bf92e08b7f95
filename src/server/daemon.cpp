#include "server/daemon.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "approvals/announcer.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"
#include "base/systemd.h"
#include "base/unix_socket.h"
#include "checkpoints/checkpoints.h"
#include "egress/oauth.h"
#include "http/authority.h"
#include "http/java_store.h"
#include "http/resolver.h"
#include "http/upstream.h"
#include "llmproxy/ledger.h"
#include "s3/storage_keys.h"
#include "sandbox/bases.h"
#include "sandbox/kept_secrets.h"
#include "server/server.h"
#include "store/daemon_timeline.h"
#include "store/room.h"
#include "store/store.h"

namespace paddock::server {
namespace {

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

Result<std::optional<http::UpstreamProxy>> upstream_proxy(const config::DaemonConfig& config) {
  ASSIGN(const auto named, config.upstream_proxy(whole_environment()));
  if (!named) return std::nullopt;
  const std::string& login = named->user_and_password;
  return http::UpstreamProxy{
      named->endpoint.host, named->endpoint.port,
      Secret(login.empty() ? "" : "Basic " + base64_encode(login)),
      [rules = *named](const std::string& host) { return rules.covers(host); }};
}

int conclude(const Status& outcome, const Fd& ready) {
  if (outcome) return 0;
  const std::string message = printable(outcome.error().message, "\n");
  if (ready) ignore(write_all(ready.get(), message));
  ignore(write_all(STDERR_FILENO, fmt::format("paddock: {}\n", message)));
  return 125;
}

// Tasks are still suspended at this point, so nothing is destroyed; what matters is committed.
Task<> serve_and_exit(Server& server, store::Store& store, AsyncFd& caught, Fd& ready) {
  const Status outcome = co_await server.run(caught, ready);
  co_await store.finish();
  _exit(conclude(outcome, ready));
}

Status start_daemon(const std::string& config_file, Fd& ready) {
  umask(077);
  // libcurl would write there the keys of connections that carry secrets.
  unsetenv("SSLKEYLOGFILE");
  // Coroutine frames are large, and freeing one would make malloc merge all its small free blocks.
  mallopt(M_MXFAST, 0);
  // No core dump and no debugger: this process holds the secrets.
  prctl(PR_SET_DUMPABLE, 0);
  prctl(PR_SET_NAME, "paddock-daemon");
  ignore(signal(SIGPIPE, SIG_IGN));
  ignore(signal(SIGCHLD, SIG_DFL));
  ASSIGN(Fd signals, catch_signals({SIGTERM, SIGINT, SIGHUP}));
  Fd activated = activated_socket();
  ASSIGN(const StateFolder state, StateFolder::from_environment());
  const std::string config_path = config_file.empty() ? state.config() : config_file;
  ASSIGN(config::DaemonConfig config, load_config(config_path, config_file.empty()));
  ASSIGN(const Fd lock, take_lock(state));
  if (!store::use_reserve_if_short(state.database())) store::keep_reserve(state.database());
  jail::Launcher launcher(config.launcher);
  raise_descriptor_limit();
  // A service still serves history, and its jails, while its launcher is away.
  if (const Status started = launcher.start(); !started && !config.is_service())
    return started.error();

  Loop loop;
  ASSIGN(auto database, store::Database::open(state.database()));
  ASSIGN(const std::string roots, http::find_trusted_roots());
  Strings trusted = config.extra_cas;
  trusted.push_back(roots);
  // Node adds these to a list of its own, which is like the system's but lacks any that were named.
  const Strings& named = environment_variable("SSL_CERT_FILE").empty() ? config.extra_cas : trusted;
  ASSIGN(const auto authority, http::Authority::open(state.authority(), roots, named));
  TRY(http::publish_java_store(authority->bundle_file()));
  ASSIGN(auto proxy, upstream_proxy(config));
  Workers workers(loop, 4);
  Workers readers(loop, 4);
  store::Database& connection = *database;
  store::Store store(loop, std::move(database));
  if (store::is_rewrite_owed(state.database())) store.release_space_later();
  store::DaemonTimeline trail(loop, store);
  llmproxy::Ledger ledger(loop, store, config);
  if (const Status read = ledger.prices().open(state.prices()); !read)
    log_line(read.error().within("the imported prices are not used").message);
  // A full disk must not keep the daemon from starting, since `paddock rm` needs it.
  if (const Status opened = ledger.open(connection); !opened) log_line(opened.error().message);
  http::Resolver resolver(loop, proxy ? proxy->covers : nullptr);
  http::Dialer dialer(resolver, trusted, std::move(proxy));
  http::Upstream upstream(loop, dialer);
  http::Client client(loop, resolver, dialer, upstream, trusted);
  egress::TokenBroker tokens(workers, client, state.tokens());
  approvals::Announcer announcer(loop, workers, client, config);
  KeptSecrets kept(state.path());
  approvals::Approvals approvals(loop, store, approvals::Shelf(workers, kept),
                                 std::bind_front(&approvals::Announcer::announce, &announcer));
  checkpoints::Checkpoints checkpoints(loop, store, state);
  // A service's jails outlive its unit, and the keeper of the packs would not.
  if (!config.is_service()) checkpoints.stores().start_borrowing();
  Bases bases(workers, state, launcher, config.is_service() || geteuid() == 0);
  s3::StorageKeys storage_keys(loop, workers, state, config.storage);
  const Facilities facilities{loop,        workers,    readers,  state,        store,
                              trail,       *authority, resolver, dialer,       upstream,
                              tokens,      ledger,     launcher, client,       approvals,
                              checkpoints, bases,      kept,     storage_keys, config};
  Server server(facilities, config, config_path, std::move(activated));
  AsyncFd caught(std::move(signals));
  loop.run(serve_and_exit(server, store, caught, ready));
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
  return conclude(start_daemon(config_file, pipe), pipe);
}

}  // namespace paddock::server
