#include "supervisor/takeover.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "contract/events/jail.h"
#include "contract/events/network.h"
#include "plan/agent/secrets.h"
#include "plan/masks.h"
#include "sandbox/kept_secrets.h"
#include "session/watchers.h"
#include "supervisor/kept_variables.h"

namespace paddock::supervisor {
namespace {

// A daemon may die between recording a jail's end and letting its init go.
Task<> end_unlisted_jails(const StateFolder& state, std::set<std::string> running) {
  const std::string no_freezer;
  for (const std::string& id : list_folder(state.sandboxes())) {
    const std::string socket = state.init_socket(id);
    if (running.contains(id) || !exists(socket)) continue;
    const auto connection = co_await jail::Connection::adopt(socket, no_freezer, false);
    if (connection) co_await (*connection)->destroy();
    unlink(socket.c_str());
  }
}

void publish_again(session::Session& session) {
  const Sandbox& sandbox = session.sandbox();
  for (const std::string& port : sandbox.jail.published) {
    auto open = session::open_port(session.facilities().config, sandbox.owner, port);
    if (open) {
      session.add_watcher(session::relay_port(session, std::move(*open)));
    } else {
      session.report(open.error().message, events::port_failed({.why = open.error().message}));
    }
  }
}

}  // namespace

Task<Status> Takeover::run() {
  CO_TRY(make_private_folders(facilities_.state.sandboxes()));
  CO_ASSIGN(auto records, co_await facilities_.store.call(store::list_running_sandboxes));
  std::set<std::string> running;
  for (const Record& record : records) running.insert(record.id);
  facilities_.kept.drop_all_but(running);
  // What a server was saying is lost, so it is ended, before its agent can call for a new one.
  std::ranges::partition(records, [](const Record& each) { return each.companion() != nullptr; });
  const std::vector<EntryPtr> entries = registry_.entries_for(std::move(records));
  co_await end_unlisted_jails(facilities_.state, std::move(running));
  for (const EntryPtr& entry : entries) {
    // One that fails has no network, and must not keep the others from theirs.
    const Status taken = co_await take_over(entry);
    if (!taken) log_line(taken.error().message);
    if (entry->is_stranded()) facilities_.loop.spawn(keep_trying(entry));
  }
  co_return done;
}

Task<Status> Takeover::take_over(EntryPtr entry) {
  entry->move_to(State::Starting);
  const Status adopted = co_await adopt(entry);
  // Whoever was filling a copy has lost its connection, and cannot go on.
  if (adopted && (entry->record().companion() != nullptr || entry->record().settings.unfilled))
    co_return co_await supervisor_.stop(entry, 0ms);
  Status taken = done;
  if (!adopted) {
    taken = Error{adopted.error().within("cannot take over " + entry->record().name).message};
    if (entry->state() == State::Starting) entry->strand(taken.error());
  }
  // The configuration may have changed while no daemon ran.
  supervisor_.enforce_grant(entry);
  co_return taken;
}

// The cause may pass, as a lack of descriptors or of room on the disk does.
Task<> Takeover::keep_trying(EntryPtr entry) {
  for (Duration pause = 1s; entry->is_stranded(); pause = std::min<Duration>(pause * 2, 1min)) {
    co_await sleep_for(pause);
    if (entry->state() == State::Stranded) ignore(co_await take_over(entry));
  }
}

Task<Status> Takeover::adopt(EntryPtr entry) {
  CO_ASSIGN(Sandbox sandbox, Sandbox::from(entry->record()));
  const JailFacts& facts = sandbox.jail;
  session::Session::Parts parts;
  CO_ASSIGN(parts.names, co_await facilities_.store.call(store::load_names, sandbox.id));
  auto connection = co_await jail::Connection::adopt(facilities_.state.init_socket(sandbox.id),
                                                     facts.freezer, !facts.frozen.empty());
  if (!connection && connection.error().kind != Fault::Failed) co_return connection.error();
  // A jail may have outlived its socket.
  if (!connection) {
    const jail::Whereabouts whereabouts{{facts.init_pid, facts.init_birth},
                                        facts.freezer,
                                        facilities_.state.init_socket(sandbox.id)};
    ignore(co_await jail::kill_jail(whereabouts));
  }
  if (!connection || (*connection)->commands.empty()) co_return co_await supervisor_.bury(entry);

  parts.connection = std::move(*connection);
  parts.vault = plan::reopen_vault(facilities_.loop, facilities_.workers, sandbox, facts);
  std::vector<secrets::FoundKey> keys;
  std::vector<secrets::FoundKey> agents_keys;
  const auto watch_again = [&] {
    agents_keys = plan::recall_agents_keys(facilities_.state, sandbox);
    keys = plan::keys_behind_copy(facilities_.state, sandbox);
    return plan::reopen_host_files(facilities_.state, sandbox);
  };
  plan::HostFiles files = co_await facilities_.workers.run(watch_again);
  if (files.stand_ins) {
    const auto look = [&] {
      return files.stand_ins->recall_keys(recall_pipes(facilities_.kept, sandbox.id));
    };
    keys = co_await facilities_.workers.run(look);
  }
  const store::Timeline timeline(facilities_.store, sandbox.id);
  const events::Entry event = events::jail_adopted();
  co_await store::record_quietly(timeline, event);
  parts.profile = std::move(sandbox.profile);
  publish_again(*starter_.open_session(entry, std::move(parts), std::move(files)));
  entry->session->take_keys(keys);
  entry->session->take_keys(agents_keys);
  recall_variables(*entry);
  co_return done;
}

}  // namespace paddock::supervisor
