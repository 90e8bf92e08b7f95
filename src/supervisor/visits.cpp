#include "supervisor/visits.h"

#include <unistd.h>

#include "plan/plan.h"
#include "session/watchers.h"
#include "supervisor/grants.h"

namespace paddock::supervisor {
namespace {

// How long a visit keeps a start, a change or a removal waiting.
constexpr Duration visit_grace = 5s;

Result<plan::Plan> plan_visit(const Facilities& facilities, Sandbox sandbox,
                              const egress::Vault& vault, const Base* base) {
  // No agent starts, so nothing is brought or lent to it.
  policy::Agent& agent = sandbox.profile.agent;
  agent.conversations = {};
  agent.settings = {};
  agent.copies = {};
  // No secret is read, so a value that repeats one would not be noticed.
  if (!vault.origin().env_files.empty()) sandbox.profile.files.show_env.clear();
  const RunRequest request{.arguments = {"sleep", "infinity"}, .preview = true};
  ASSIGN(plan::Plan plan,
         plan::plan_jail(facilities.state, facilities.authority, sandbox, vault, request, base));
  plan.spec.resources.time_ms = 0;
  plan.command.stands_by = true;
  return plan;
}

bool has_used_up_its_disk(const Sandbox& sandbox, const JailFacts& facts) {
  const auto& limit = sandbox.profile.limits.disk;
  return limit && workspace::disk_usage(facts.disk_trees) - facts.disk_before >= *limit;
}

Strings fleeting_mounts(const jail::Spec& spec) {
  Strings targets;
  for (const jail::Mount& mount : spec.mounts) {
    if (mount.kind == jail::Mount::Kind::Tmpfs) targets.push_back(mount.target);
  }
  return targets;
}

// No later daemon can find this jail, so it ends with this one.
Task<Result<std::unique_ptr<jail::Connection>>> launch_unlisted(const Facilities& facilities,
                                                                std::string id, jail::Spec spec) {
  const std::string socket = facilities.state.sandbox(id) + "/look.sock";
  auto made = co_await facilities.launcher.launch(spec, socket);
  unlink(socket.c_str());
  if (!made) co_return made.error().within("cannot start a jail for the files");
  (*made)->listeners.clear();
  co_return made;
}

// A jail that was frozen at its end is still so on record.
Task<Status> forget_freeze(Entry& entry) {
  if (entry.record().jail.frozen.empty()) co_return done;
  const store::Change quietly;
  const auto edit = [](Record& record) { record.jail.frozen.clear(); };
  co_return co_await entry.stored()->change(quietly, edit);
}

}  // namespace

struct Visits::Visit {
  std::optional<Result<Workplace>> place;
  size_t visitors = 0;
  Signal changed;
};

Task<Result<Workplace>> Visits::enter(EntryPtr entry) {
  CO_TRY(check_not_companion(entry->record()));
  if (entry->state() == State::Running || entry->record().jail.asleep) {
    CO_ASSIGN(auto session, co_await starter_.awake(entry));
    co_return Workplace{.session = std::move(session)};
  }
  const auto [found, is_new] = open_.try_emplace(entry->record().id, std::make_shared<Visit>());
  const std::shared_ptr<Visit> visit = found->second;
  ++visit->visitors;
  const auto stay = std::make_shared<Cleanup>([visit] {
    --visit->visitors;
    visit->changed.notify();
  });
  if (is_new) facilities_.loop.spawn(conduct(entry, visit));
  while (!visit->place) co_await visit->changed.wait();
  Result<Workplace> place = visit->place.value_or(Error());
  if (place) place->stay = stay;
  co_return place;
}

void Visits::close(const Entry& entry, const Visit& visit) {
  const auto found = open_.find(entry.record().id);
  if (found != open_.end() && found->second.get() == &visit) open_.erase(found);
}

Task<> Visits::conduct(EntryPtr entry, std::shared_ptr<Visit> visit) {
  const Result<Cleanup> locked = co_await entry->lock();
  co_await entry->wait_while(State::Ending);
  BasePtr base;  // held, so that its build is not deleted
  Result<Workplace> place = Workplace{.session = entry->session};
  const bool is_needed = !entry->has_jail();
  if (!locked) place = locked.error();
  if (locked && is_needed) place = co_await open(entry, base);
  visit->place = place;
  visit->changed.notify();
  if (!place || !is_needed) co_return close(*entry, *visit);

  const std::shared_ptr<session::Session> session = place->session;
  session->add_watcher(end_when_done(entry, visit));
  const session::Ending ending = co_await session->run();
  co_await session->release();
  session->announce(ending, {});
}

Task<Result<Workplace>> Visits::open(EntryPtr entry, BasePtr& base) {
  CO_TRY(entry->check_usable());
  CO_ASSIGN(const JsonArray layers, granted_layers(facilities_.config, entry->record()));
  CO_TRY(co_await adopt_layers(*entry->stored(), layers));
  CO_TRY(co_await forget_freeze(*entry));
  CO_ASSIGN(Sandbox sandbox, Sandbox::from(entry->record()));
  CO_TRY(sandbox.check_filled());
  CO_ASSIGN(base, base_to_start_on(facilities_, sandbox.profile));
  CO_TRY(co_await facilities_.bases.layers.mount(sandbox.id));

  Workplace place;
  session::Session::Parts parts;
  parts.vault = plan::reopen_vault(facilities_.loop, facilities_.workers, sandbox, sandbox.jail);
  const auto work = [&] {
    auto made = plan_visit(facilities_, sandbox, parts.vault, base.get());
    place.is_full = made && has_used_up_its_disk(sandbox, made->facts);
    return made;
  };
  CO_ASSIGN(plan::Plan plan, co_await facilities_.workers.run(work));
  bound_files(facilities_.config, sandbox.owner, plan.spec);
  CO_ASSIGN(parts.connection, co_await launch_unlisted(facilities_, sandbox.id, plan.spec));

  parts.profile = std::move(sandbox.profile);
  place.fleeting = fleeting_mounts(plan.spec);
  place.session =
      std::make_shared<session::Session>(facilities_, entry->stored(), std::move(parts));
  session::Session& session = *place.session;
  session.take_keys(plan.masks.keys);
  if (plan.host_files.guard)
    session.add_watcher(session::watch_files(session, std::move(plan.host_files)));
  session.commands().start(plan.command, false);
  co_return place;
}

Task<> Visits::end_when_done(EntryPtr entry, std::shared_ptr<Visit> visit) {
  const std::shared_ptr<session::Session> session = visit->place.value_or(Error())->session;
  const Cleanup wake = session->ending().on_cancel([&] { visit->changed.notify(); });
  auto last_alone = std::chrono::steady_clock::now();
  while (visit->visitors > 0 && !session->ending().cancelled()) {
    const auto now = std::chrono::steady_clock::now();
    if (!entry->is_awaited()) last_alone = now;
    if (now - last_alone > visit_grace) break;
    co_await visit->changed.wait(500ms);
  }
  close(*entry, *visit);
  if (!session->ending().cancelled()) session->stop("stopped", 0ms);
}

}  // namespace paddock::supervisor
