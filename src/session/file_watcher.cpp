#include <poll.h>

#include "base/files.h"
#include "base/mutex.h"
#include "contract/events/files.h"
#include "plan/masks.h"
#include "session/doors.h"
#include "session/watchers.h"

namespace paddock::session {
namespace {

using secrets::StandIns;
using workspace::Guard;

constexpr size_t max_named = 100;

std::string shown(const Guard& guard, const std::string& path) {
  const std::string& project = guard.scope().project;
  const bool inside = project != "/" && path != project && is_within(path, project);
  return printable(shorten(inside ? path.substr(project.size() + 1) : path, 300));
}

// Closing an inotify descriptor takes the kernel milliseconds, which nobody need wait for.
Task<> discard(Workers& workers, std::shared_ptr<Guard> guard) {
  const auto drop = [&] {
    guard.reset();
    return done;
  };
  co_await workers.run(drop);
}

class FileWatcher {
 public:
  FileWatcher(Session& session, plan::HostFiles files)
      : session_(session),
        workers_(session.facilities().workers),
        guard_(std::move(files.guard)),
        stand_ins_(std::move(files.stand_ins)),
        git_configs_(std::move(files.git_configs)) {}

  // Ends once all that was written before the call has been looked at.
  static Task<> catch_up(std::shared_ptr<FileWatcher> self) {
    const Cleanup turn = co_await self->checking_.lock();
    if (self->guard_ && wait_until_ready(self->guard_->watch().fd(), POLLIN, 0))
      co_await self->check(false);
  }

  static Task<> run(std::shared_ptr<FileWatcher> self) {
    co_await self->watch();
    co_await self->take_last_look();
  }

 private:
  Task<> watch() {
    auto copy = duplicate(guard_->watch().fd());
    AsyncFd changes(copy ? std::move(*copy) : Fd());
    const Cleanup wake = session_.ending().on_cancel([&] { changes.close(); });
    // A daemon that takes a jail over does not know which mounts are still in place.
    if (!session_.init().jail().is_new) co_await check_in_turn(true);
    bool warned = false;
    while (!session_.ending().cancelled()) {
      const bool complete = is_complete_ && changes;
      if (!complete && !std::exchange(warned, true)) {
        report(events::guard_slow,
               "inotify's limits are used up, so the project is checked only every few seconds");
      }
      // A write through a mapping or another link raises no event, so there is also a timer.
      if (complete) {
        ignore(co_await changes.readable(1s));
      } else {
        co_await session_.pause_for(3s);
      }
      if (session_.ending().cancelled()) break;
      co_await check_in_turn(false);
      co_await session_.pause_for(5ms);
    }
  }

  Task<> take_last_look() {
    const Cleanup turn = co_await checking_.lock();
    co_await check(true);
    Strings edits;
    Strings settings;
    const auto finish = [&] {
      if (stand_ins_) edits = stand_ins_->finish();
      if (git_configs_) settings = git_configs_->finish();
      return guard_->changed_runnables();
    };
    const Strings changed = co_await workers_.run(finish);
    for (const std::string& sentence : edits) report(events::secrets_edited, sentence);
    for (const std::string& sentence : settings) report(events::guard_setting, sentence);
    Strings& runnables = session_.runnables;
    for (const std::string& path : changed) {
      if (runnables.size() < max_named) runnables.push_back(shown(*guard_, path));
    }
    // Decoys must not make the list look whole.
    if (changed.size() > max_named)
      runnables.push_back(fmt::format("and {} more", changed.size() - max_named));
    stand_ins_.reset();
    session_.facilities().loop.spawn(discard(workers_, std::move(guard_)));
  }

  Task<> check_in_turn(bool quietly) {
    const Cleanup turn = co_await checking_.lock();
    co_await check(quietly);
  }

  Task<> check(bool quietly) {
    if (!is_complete_ || wait_until_ready(guard_->watch().fd(), POLLIN, 0))
      session_.witness().note_changes();
    const Status kept = co_await keep_promises(quietly);
    if (kept) co_return co_await follow_git_settings();
    report(events::guard_failed,
           "cannot guard the project, so the jail was ended: " + printable(kept.error().message));
    session_.stop("guard", 0ms);
  }

  Task<> follow_git_settings() {
    if (!git_configs_ || session_.ending().cancelled()) co_return;
    const auto update = [&] { return git_configs_->update(); };
    const Strings sentences = co_await workers_.run(update);
    for (const std::string& sentence : sentences) report(events::guard_setting, sentence);
  }

  bool has_own_copy(const std::string& path) const {
    return git_configs_ && git_configs_->has(path);
  }

  Task<Status> keep_promises(bool quietly) {
    const auto inspect = [&] { return guard_->inspect(); };
    Guard::Findings findings = co_await workers_.run(inspect);
    is_complete_ = guard_->watch().is_complete();
    CO_TRY(co_await follow_noticed());
    CO_TRY(co_await close_doors(quietly));
    if (findings.empty()) co_return done;
    const Cleanup held = session_.freezer().hold();
    if (!session_.ending().cancelled()) co_await session_.freezer().wait_until_still();
    findings = co_await workers_.run(inspect);  // the agent has had until now
    CO_TRY(co_await follow_noticed());
    co_return co_await repair(findings, quietly);
  }

  Task<Status> follow_noticed() {
    Guard::Noticed noticed = guard_->take_noticed();
    new_sockets_.insert(noticed.sockets.begin(), noticed.sockets.end());
    if (!stand_ins_) co_return done;
    Strings& paths = noticed.may_hold_secrets;
    std::erase_if(paths,
                  [&](const auto& path) { return plan::is_in_cache(session_.sandbox(), path); });
    const auto update = [&] { return stand_ins_->update(paths); };
    CO_ASSIGN(const StandIns::News news, co_await workers_.run(update));
    session_.take_keys(news.keys);
    std::vector<jail::Mount> mounts;
    mounts.reserve(news.covers.size());
    for (const StandIns::Cover& cover : news.covers) {
      // The guard puts its link back, and the copy is masked.
      if (has_own_copy(cover.path)) continue;
      mounts.push_back({jail::Mount::Kind::Mask, cover.path,
                        join_path(jail::masked_folder, cover.name), cover.writable});
    }
    CO_TRY(co_await mount(mounts));
    // What is found after the jail's end was not masked from anybody.
    for (const std::string& sentence : news.masked) {
      if (!session_.ending().cancelled()) report(events::secrets_masked, sentence);
    }
    for (const std::string& sentence : news.edits) report(events::secrets_edited, sentence);
    co_return done;
  }

  Task<Status> close_doors(bool quietly) {
    // A frozen jail's init cannot say which are its own.
    if (session_.ending().cancelled() || session_.oversight().is_frozen()) co_return done;
    Strings sockets(new_sockets_.begin(), new_sockets_.end());
    new_sockets_.clear();
    const Strings foreign = co_await foreign_sockets(session_, std::move(sockets));
    std::vector<jail::Mount> mounts;
    Strings untold;
    for (const std::string& path : foreign) {
      mounts.push_back({jail::Mount::Kind::Mask, path});
      if (!quietly && doors_told_.size() < max_named && doors_told_.insert(path).second)
        untold.push_back(path);
    }
    CO_TRY(co_await mount(mounts));
    if (!untold.empty() && !session_.ending().cancelled())
      report(events::guard_covered, plan::describe_doors(session_.sandbox(), untold));
    co_return done;
  }

  // With the jail frozen, or ended.
  Task<Status> repair(const Guard::Findings& findings, bool quietly) {
    if (!session_.ending().cancelled()) CO_TRY(co_await cover_again(findings, quietly));
    for (const workspace::Hazard& doubt : findings.doubts) {
      report(events::guard_doubt, fmt::format("check that the change to {} is yours: {}",
                                              shown(*guard_, doubt.path), printable(doubt.why)));
    }
    const auto disarm = [&] { return disarm_hazards(*guard_); };
    CO_ASSIGN(const Strings sentences, co_await workers_.run(disarm));
    for (const std::string& sentence : sentences) report(events::guard_disarmed, sentence);
    if (findings.overrun && !session_.ending().cancelled())
      co_return fail("too many repositories, hidden files and files that tools run have appeared");
    co_return done;
  }

  Task<Status> cover_again(const Guard::Findings& findings, bool quietly) {
    std::vector<jail::Mount> mounts;
    mounts.reserve(findings.bare.size());
    for (const workspace::Cover& cover : findings.bare) {
      jail::Mount again{cover.hidden ? jail::Mount::Kind::Mask : jail::Mount::Kind::Bind,
                        cover.path};
      if (!cover.hidden && has_own_copy(cover.path))
        again = {jail::Mount::Kind::Mask, cover.path, secrets::GitConfigs::link_for(cover.path)};
      mounts.push_back(std::move(again));
    }
    CO_TRY(co_await mount(mounts));
    guard_->mark_covered(findings.bare);
    for (const workspace::Cover& cover : findings.bare) {
      if (quietly) break;
      const char* shut = has_own_copy(cover.path) ? "guarded" : "read-only";
      report(events::guard_covered,
             fmt::format("{} was replaced or created, and is {} now", shown(*guard_, cover.path),
                         cover.hidden ? "hidden" : shut));
    }
    co_return done;
  }

  Task<Status> mount(std::vector<jail::Mount> mounts) {
    if (mounts.empty() || session_.ending().cancelled()) co_return done;
    const Status mounted =
        co_await session_.facilities().launcher.cover(session_.init().jail(), std::move(mounts));
    co_return session_.ending().cancelled() ? Status(done) : mounted;
  }

  void report(events::Kind<events::GuardNotice> kind, const std::string& sentence) {
    session_.report(sentence, kind({.what = sentence}));
  }

  Session& session_;
  Workers& workers_;
  std::shared_ptr<Guard> guard_;  // null after the last look, when the session may be gone too
  std::shared_ptr<StandIns> stand_ins_;
  std::shared_ptr<secrets::GitConfigs> git_configs_;
  Mutex checking_;
  bool is_complete_ = guard_->watch().is_complete();
  std::set<std::string> new_sockets_;
  std::set<std::string> doors_told_;
};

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

Task<> watch_files(Session& session, plan::HostFiles files) {
  const bool masks = files.stand_ins != nullptr;
  const auto watcher = std::make_shared<FileWatcher>(session, std::move(files));
  session.catch_up_on_files = [watcher] { return FileWatcher::catch_up(watcher); };
  if (masks) session.vault()->catch_up = session.catch_up_on_files;
  return FileWatcher::run(watcher);
}

}  // namespace paddock::session
