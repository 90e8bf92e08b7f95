#include "session/run_checkpoints.h"

#include <algorithm>

#include "base/files.h"
#include "contract/events/files.h"
#include "session/session.h"
#include "store/timeline.h"
#include "workspace/git.h"
#include "workspace/tree.h"

namespace paddock::session {
namespace {

Task<> record_failure(const Facilities& facilities, const Sandbox& sandbox, std::string_view at,
                      const Error& error) {
  return store::record_quietly(
      {facilities.store, sandbox.id},
      events::checkpoint_failed({.at = std::string(at), .why = printable(error.message)}));
}

Task<Result<checkpoints::Checkpoints::Shot>> capture_frozen(Session& session, Sandbox sandbox,
                                                            bool may_presume) {
  const Cleanup held = session.freezer().hold();
  co_await session.freezer().wait_until_still();
  co_return co_await session.facilities().checkpoints.capture(std::move(sandbox), may_presume);
}

std::string oversize_notice(const Strings& paths) {
  return printable("left out of checkpoints, as the largest past checkpoints.max_size: " +
                   join(paths, ", "));
}

// Git's folder, if it is outside the project and the jail may write it. Once the project's .git
// is gone, the folder stays the one that it was.
std::string repository_of(const Sandbox& sandbox, const JailFacts& facts) {
  if (sandbox.is_copy()) return "";
  const std::string pointer = join_path(sandbox.project, ".git");
  if (!workspace::is_present(pointer)) return sandbox.jail.repository;
  if (const auto repository = workspace::repository_outside(sandbox.project)) return *repository;
  const std::string named = workspace::follow_git_pointer(pointer).value_or(pointer);
  const bool is_writable = is_within_any(named, strings_of(facts.guard, "roots"));
  return is_writable && !is_within(named, sandbox.project) && workspace::is_git_folder(named)
             ? named
             : "";
}

}  // namespace

Task<Strings> checkpoint_before_run(const Facilities& facilities, Sandbox sandbox,
                                    JailFacts& facts) {
  Strings notices;
  if (!checkpoints::Checkpoints::covers(sandbox)) co_return notices;
  sandbox.running = true;
  sandbox.jail.repository = facts.repository = repository_of(sandbox, facts);
  auto shot = co_await facilities.checkpoints.capture(sandbox);
  if (shot) {
    shot->checkpoint.kind = "start";
    shot->checkpoint.run =
        to_text(JsonObject{{"command", to_json(facts.arguments)},
                           {"folder", facts.folder},
                           {"place", sandbox.is_copy() ? sandbox.copy_target() : sandbox.project},
                           {"credentials", to_json(facts.credentials)}});
    if (!shot->unreadable.empty())
      notices.push_back(
          printable("left out of checkpoints, as unreadable: " + join(shot->unreadable, ", ")));
    if (!shot->oversize.empty()) notices.push_back(oversize_notice(shot->oversize));
    const auto recorded = co_await facilities.checkpoints.record(sandbox, shot->checkpoint);
    if (!recorded) shot = recorded.error();
  }
  facts.checkpointed = static_cast<bool>(shot);
  if (facts.checkpointed) co_return notices;
  co_await record_failure(facilities, sandbox, "start", shot.error());
  notices.push_back(
      printable("this run has no checkpoints, and cannot be undone: " + shot.error().message));
  co_return notices;
}

Task<bool> checkpoint_after_run(const Facilities& facilities, Sandbox sandbox, Session* session) {
  sandbox.running = false;
  auto shot = co_await facilities.checkpoints.capture(sandbox);
  if (shot) {
    shot->checkpoint.kind = "end";
    shot->checkpoint.exact = shot->checkpoint.exact && session != nullptr;
    if (session != nullptr) shot->checkpoint.witnessed = session->witness().account().text();
    if (session != nullptr && !shot->oversize.empty())
      session->commands().notify(oversize_notice(shot->oversize));
    const auto recorded = co_await facilities.checkpoints.record(sandbox, shot->checkpoint);
    if (recorded) co_return true;
    shot = recorded.error();
  }
  if (session != nullptr)
    session->commands().notify(
        printable("this run's last checkpoint failed: " + shot.error().message));
  co_await record_failure(facilities, sandbox, "end", shot.error());
  co_return false;
}

struct TurnCheckpoints::Job {
  std::int64_t asked_at = now_ms();
  std::int64_t turn = 0;
  std::optional<std::int64_t> wait_ended_at;  // set if others may have written while it waited
  bool is_dropped = false;
  Signal changed;
};

class TurnCheckpoints::Handle final : public Ticket {
 public:
  Handle(std::shared_ptr<TurnCheckpoints> keeper, std::shared_ptr<Job> job)
      : keeper_(std::move(keeper)), job_(std::move(job)) {}
  Handle(const Handle&) = delete;
  ~Handle() override {
    job_->is_dropped = true;
    job_->changed.notify();
  }
  void assign(const Turn& turn) override { keeper_->take_turn(*job_, turn); }

 private:
  std::shared_ptr<TurnCheckpoints> keeper_;
  std::shared_ptr<Job> job_;
};

std::unique_ptr<llmproxy::FileKeeper::Ticket> TurnCheckpoints::begin() {
  if (closed_ || !session_.sandbox().jail.checkpointed) return nullptr;
  const auto job = jobs_.emplace_back(std::make_shared<Job>());
  session_.add_watcher(keep(shared_from_this(), job));
  return std::make_unique<Handle>(shared_from_this(), job);
}

void TurnCheckpoints::take_turn(Job& job, const Turn& turn) {
  job.turn = turn.number;
  job.changed.notify();
  if (closed_) return;
  const std::int64_t now = now_ms();
  session_.witness().logbook().add_turn({.number = turn.number,
                                         .parent = turn.parent,
                                         .answered = turn.answered,
                                         .offers_tools = turn.offers_tools,
                                         .asked_at = job.asked_at,
                                         .replied_at = now});
  if (!turn.calls_tools && may_hold_others_changes()) job.wait_ended_at = now;
}

bool TurnCheckpoints::may_hold_others_changes() const {
  Witness& witness = session_.witness();
  return witness.is_watching() && !witness.logbook().is_working() && changes_at_latest_ &&
         changes_at_latest_ != witness.changes();
}

Task<Status> TurnCheckpoints::record(store::Checkpoint checkpoint) {
  Witness& witness = session_.witness();
  const checkpoints::Witnessed account = witness.account();
  if (!account.spells.empty()) checkpoint.witnessed = account.text();
  const auto recorded =
      co_await session_.facilities().checkpoints.record(session_.sandbox(), checkpoint);
  if (recorded) co_return done;
  witness.logbook().give_back(account.spells);
  co_return recorded.error();
}

// What has changed while the model thought is not the work of its tools.
Task<Status> TurnCheckpoints::mark_off_the_wait(std::int64_t until) {
  CO_ASSIGN(auto shot, co_await session_.facilities().checkpoints.capture(session_.sandbox()));
  if (shot.checkpoint.tree == latest_.tree && shot.checkpoint.repository == latest_.repository)
    co_return done;
  shot.checkpoint.kind = "reply";
  shot.checkpoint.time = std::max(until, latest_.time);
  latest_ = shot.checkpoint;
  co_return co_await record(shot.checkpoint);
}

Task<Status> TurnCheckpoints::try_to_keep(Job& job) {
  checkpoints::Checkpoints& checkpoints = session_.facilities().checkpoints;
  const Sandbox sandbox = session_.sandbox();
  Witness& witness = session_.witness();
  const bool follows_tools = witness.logbook().has_open_calls();
  changes_at_latest_.reset();
  auto shot = co_await checkpoints.capture(sandbox);
  if (shot && !shot->checkpoint.exact && !closed_ && (job.turn != 0 || !job.is_dropped)) {
    shot = co_await capture_frozen(session_, sandbox, true);
    bool is_right = true;
    if (shot) is_right = co_await checkpoints.confirm(sandbox.id, shot->presumed);
    if (!is_right) shot = co_await capture_frozen(session_, sandbox, false);
  }
  if (witness.is_watching()) {
    if (shot) latest_ = shot->checkpoint;
    co_await witness.look_at_request(job.asked_at, follows_tools);

    changes_at_latest_ = witness.changes();
  }
  while (job.turn == 0 && !job.is_dropped && !closed_) co_await job.changed.wait();
  if (job.turn == 0) co_return done;
  if (!shot) co_return shot.error();
  shot->checkpoint.kind = "turn";
  shot->checkpoint.turn = job.turn;
  CO_TRY(co_await record(shot->checkpoint));
  if (job.wait_ended_at) CO_TRY(co_await mark_off_the_wait(*job.wait_ended_at));
  co_return done;
}

Task<> TurnCheckpoints::keep(std::shared_ptr<TurnCheckpoints> self, std::shared_ptr<Job> job) {
  const Status kept = co_await self->try_to_keep(*job);
  self->finish(job, kept);
}

Task<> TurnCheckpoints::prepare_release(std::shared_ptr<TurnCheckpoints> self,
                                        std::shared_ptr<Job> job) {
  const Status kept = co_await self->mark_off_the_wait(job->asked_at);
  self->finish(job, kept);
}

void TurnCheckpoints::finish(const std::shared_ptr<Job>& job, const Status& outcome) {
  jobs_.remove(job);
  finished_.notify();
  if (outcome) return;
  checkpoints::Logbook& logbook = session_.witness().logbook();
  if (logbook.uses_tools()) logbook.note(checkpoints::Spell::blind, job->asked_at, now_ms() + 1);
  if (std::exchange(has_complained_, true)) return;
  const std::string why = printable(outcome.error().message);
  session_.report(
      fmt::format("turn {} has no checkpoint, and later ones may have none: {}", job->turn, why),
      events::checkpoint_failed({.at = "turn", .turn = job->turn, .why = why}));
}

Task<bool> TurnCheckpoints::wait_for(std::int64_t turn, Duration timeout) {
  const auto is_kept = [&] {
    return turn == 0 ||
           std::ranges::none_of(jobs_, [&](const auto& job) { return job->turn == turn; });
  };
  if (turn != 0 && !closed_ && may_hold_others_changes() && prepared_.insert(turn).second) {
    const auto job = jobs_.emplace_back(std::make_shared<Job>());
    job->turn = turn;
    session_.add_watcher(prepare_release(shared_from_this(), job));
  }
  // Another turn's checkpoint may finish first.
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_kept() && std::chrono::steady_clock::now() < deadline)
    co_await finished_.wait(
        std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()));
  co_return is_kept();
}

void TurnCheckpoints::release(std::int64_t turn, Strings calls) {
  prepared_.erase(turn);
  if (!closed_ && session_.sandbox().jail.checkpointed)
    session_.witness().logbook().release(turn, std::move(calls), now_ms());
}

void TurnCheckpoints::close() {
  closed_ = true;
  for (const auto& job : jobs_) job->changed.notify();
}

}  // namespace paddock::session
