#include "server/state_watch.h"

#include <sys/inotify.h>

#include <array>

#include "base/files.h"
#include "base/log.h"
#include "session/session.h"
#include "workspace/tree.h"

namespace paddock::server {
namespace {

constexpr Duration grace_without_state = 2s;
// A daemon that is starting waits ten seconds for this one's lock.
constexpr Duration patience_without_state = 6s;

}  // namespace

StateWatch::StateWatch(const Facilities& facilities, supervisor::Lifecycle& lifecycle)
    : facilities_(facilities),
      lifecycle_(lifecycle),
      database_(workspace::identity_of(facilities.state.database())),
      lock_(workspace::identity_of(facilities.state.daemon_lock())) {}

bool StateWatch::has_lost_database() const {
  return workspace::identity_of(facilities_.state.database()) != database_;
}

bool StateWatch::has_lost_lock() const {
  return workspace::identity_of(facilities_.state.daemon_lock()) != lock_;
}

// Without the watch such a jail is still listed and can be stopped, and ends with this daemon.
void StateWatch::start() {
  Fd events(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!events) return log_line(os_error("cannot watch the state folder").message);
  facilities_.loop.spawn(follow_sandboxes(std::move(events)));
}

Task<> StateWatch::follow_sandboxes(Fd events) {
  const StateFolder& state = facilities_.state;
  AsyncFd news(std::move(events));
  std::array<char, 4096> buffer{};
  for (;;) {
    // Each time, since the folder may have been made anew.
    inotify_add_watch(news.get(), state.path().c_str(), IN_DELETE | IN_MOVED_FROM);
    inotify_add_watch(news.get(), state.sandboxes().c_str(), IN_DELETE | IN_MOVED_FROM);
    const auto read = co_await news.read(buffer.data(), buffer.size());
    // If the whole folder is on its way out, nothing more should be written there.
    co_await sleep_for(1s);
    if (!read || has_lost_database()) co_return;
    for (const supervisor::EntryPtr& entry : lifecycle_.registry.all_in_use()) {
      const std::string& id = entry->record().id;
      if (entry->state() == supervisor::State::Running && !exists(state.init_socket(id)))
        end_jail(entry, supervisor::Loss::Folder);
    }
  }
}

void StateWatch::end_jail(const supervisor::EntryPtr& entry, supervisor::Loss loss) {
  if (std::exchange(entry->loss, loss) != supervisor::Loss::None) return;
  const StateFolder& state = facilities_.state;
  const std::string why = fmt::format(
      "{} was deleted or moved, so the jail of {} is ended",
      loss == supervisor::Loss::Folder ? state.sandbox(entry->record().id) : state.database(),
      entry->record().name);
  log_line(why);
  if (entry->has_jail()) entry->session->commands().notify(why);
  facilities_.loop.spawn(stop_quietly(entry));
}

Task<> StateWatch::stop_quietly(supervisor::EntryPtr entry) {
  const Status stopped = co_await lifecycle_.supervisor.stop(entry, grace_without_state);
  if (!stopped) log_line(stopped.error().message);
  entry->loss = supervisor::Loss::None;
}

Task<> StateWatch::end_all_jails() {
  const auto deadline = std::chrono::steady_clock::now() + patience_without_state;
  for (bool any = true; any && std::chrono::steady_clock::now() < deadline;) {
    any = false;
    for (const supervisor::EntryPtr& entry : lifecycle_.registry.all_in_use()) {
      const supervisor::State state = entry->state();
      if (state == supervisor::State::Stopped || state == supervisor::State::Removed) continue;
      any = true;
      end_jail(entry, supervisor::Loss::Database);
    }
    // The last round gives the viewers time to fetch their exit codes.
    co_await sleep_for(200ms);
  }
}

}  // namespace paddock::server
