#include "base/files.h"
#include "contract/events/files.h"
#include "session/watchers.h"
#include "workspace/guard.h"

namespace paddock::session {
namespace {

using workspace::Guard;

constexpr size_t max_named = 100;

std::string shown(const Guard& guard, const std::string& path) {
  const std::string& project = guard.scope().project;
  const bool inside = project != "/" && path != project && is_within(path, project);
  return printable(shorten(inside ? path.substr(project.size() + 1) : path, 300));
}

void report(Session& session, events::Kind<events::GuardNotice> kind, const std::string& sentence) {
  session.report(sentence, kind({.what = sentence}));
}

Task<Status> cover_again(Session& session, Guard& guard, const Guard::Findings& findings,
                         bool quietly) {
  std::vector<jail::Mount> mounts;
  mounts.reserve(findings.bare.size());
  for (const workspace::Cover& cover : findings.bare) {
    mounts.push_back(
        {cover.hidden ? jail::Mount::Kind::Mask : jail::Mount::Kind::Bind, cover.path});
  }
  if (mounts.empty()) co_return done;
  CO_TRY(co_await session.facilities().launcher.cover(session.init().jail(), mounts));
  guard.mark_covered(findings.bare);
  for (const workspace::Cover& cover : findings.bare) {
    if (quietly) break;
    report(session, events::guard_covered,
           fmt::format("{} was replaced or created, and is {} now", shown(guard, cover.path),
                       cover.hidden ? "hidden" : "read-only"));
  }
  co_return done;
}

// With the jail frozen, or ended.
Task<Status> repair(Session& session, Guard& guard, const Guard::Findings& findings, bool quietly) {
  if (!session.ending().cancelled())
    CO_TRY(co_await cover_again(session, guard, findings, quietly));
  for (const workspace::Hazard& doubt : findings.doubts) {
    report(session, events::guard_doubt,
           fmt::format("check that the change to {} is yours: {}", shown(guard, doubt.path),
                       printable(doubt.why)));
  }
  const auto disarm = [&] { return disarm_hazards(guard); };
  CO_ASSIGN(const Strings sentences, co_await session.facilities().workers.run(disarm));
  for (const std::string& sentence : sentences) report(session, events::guard_disarmed, sentence);
  if (findings.overrun && !session.ending().cancelled())
    co_return fail("too many repositories, hidden files and files that tools run have appeared");
  co_return done;
}

Task<> check(Session& session, Guard& guard, bool quietly) {
  const auto inspect = [&] { return guard.inspect(); };
  Guard::Findings findings = co_await session.facilities().workers.run(inspect);
  if (findings.empty()) co_return;
  const Cleanup held = session.freezer().hold();
  if (!session.ending().cancelled()) co_await session.freezer().wait_until_still();
  findings = co_await session.facilities().workers.run(inspect);  // the agent has had until now
  const Status repaired = co_await repair(session, guard, findings, quietly);
  if (!repaired) {
    report(
        session, events::guard_failed,
        "cannot guard the project, so the jail was ended: " + printable(repaired.error().message));
    session.stop("guard", 0ms);
  }
}

// Closing an inotify descriptor takes the kernel milliseconds, which nobody need wait for.
Task<> discard(Workers& workers, std::shared_ptr<Guard> guard) {
  const auto drop = [&] {
    guard.reset();
    return done;
  };
  co_await workers.run(drop);
}

}  // namespace

Result<Strings> disarm_hazards(Guard& guard) {
  Strings sentences;
  const Guard::Findings findings = guard.inspect();
  for (const workspace::Hazard& hazard : findings.hazards) {
    const auto renamed = guard.disarm(hazard);
    if (!renamed && renamed.error().code == ENOENT) continue;
    if (!renamed) return renamed.error();
    sentences.push_back(
        fmt::format("renamed {} to {}, so that your git does not act on it: {}{}",
                    shown(guard, hazard.path), printable(*renamed), printable(hazard.why),
                    hazard.is_a_setting ? " (its plain settings stay in force)" : ""));
  }
  return sentences;
}

Task<> watch_files(Session& session, std::shared_ptr<Guard> guard) {
  auto copy = duplicate(guard->watch().fd());
  AsyncFd changes(copy ? std::move(*copy) : Fd());
  const Cleanup wake = session.ending().on_cancel([&] { changes.close(); });
  // A daemon that takes a jail over does not know which mounts are still in place.
  if (!session.init().jail().is_new) co_await check(session, *guard, true);
  bool warned = false;
  while (!session.ending().cancelled()) {
    const bool complete = guard->watch().is_complete() && changes;
    if (!complete && !std::exchange(warned, true)) {
      report(session, events::guard_slow,
             "inotify's limits are used up, so the project is checked only every few seconds");
    }
    // A write through a mapping or another link raises no event, so there is also a timer.
    if (complete) {
      ignore(co_await changes.readable(1s));
    } else {
      co_await session.pause_for(3s);
    }
    if (session.ending().cancelled()) break;
    co_await check(session, *guard, false);
    co_await session.pause_for(5ms);
  }
  co_await check(session, *guard, true);
  const auto list = [&] { return guard->changed_runnables(); };
  const Strings changed = co_await session.facilities().workers.run(list);
  for (const std::string& path : changed) {
    if (session.runnables.size() < max_named) session.runnables.push_back(shown(*guard, path));
  }
  // Decoys must not make the list look whole.
  if (changed.size() > max_named)
    session.runnables.push_back(fmt::format("and {} more", changed.size() - max_named));
  session.facilities().loop.spawn(discard(session.facilities().workers, std::move(guard)));
}

}  // namespace paddock::session
