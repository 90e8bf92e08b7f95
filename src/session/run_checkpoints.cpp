#include "session/run_checkpoints.h"

#include <algorithm>

#include "contract/events/files.h"
#include "session/session.h"
#include "store/timeline.h"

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

}  // namespace

Task<Strings> checkpoint_before_run(const Facilities& facilities, Sandbox sandbox,
                                    JailFacts& facts) {
  Strings notices;
  if (!checkpoints::Checkpoints::covers(sandbox)) co_return notices;
  sandbox.running = true;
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

Task<bool> checkpoint_after_run(const Facilities& facilities, Sandbox sandbox, bool watched) {
  sandbox.running = false;
  auto shot = co_await facilities.checkpoints.capture(sandbox);
  if (shot) {
    shot->checkpoint.kind = "end";
    shot->checkpoint.exact = shot->checkpoint.exact && watched;
    const auto recorded = co_await facilities.checkpoints.record(sandbox, shot->checkpoint);
    if (recorded) co_return true;
    shot = recorded.error();
  }
  co_await record_failure(facilities, sandbox, "end", shot.error());
  co_return false;
}

struct TurnCheckpoints::Job {
  std::int64_t turn = 0;
  bool is_dropped = false;
  Signal changed;
};

class TurnCheckpoints::Handle final : public Ticket {
 public:
  explicit Handle(std::shared_ptr<Job> job) : job_(std::move(job)) {}
  Handle(const Handle&) = delete;
  ~Handle() override {
    job_->is_dropped = true;
    job_->changed.notify();
  }
  void assign(std::int64_t turn) override {
    job_->turn = turn;
    job_->changed.notify();
  }

 private:
  std::shared_ptr<Job> job_;
};

std::unique_ptr<llmproxy::FileKeeper::Ticket> TurnCheckpoints::begin() {
  if (closed_ || !session_.sandbox().jail.checkpointed) return nullptr;
  const auto job = jobs_.emplace_back(std::make_shared<Job>());
  session_.add_watcher(keep(shared_from_this(), job));
  return std::make_unique<Handle>(job);
}

Task<Status> TurnCheckpoints::try_to_keep(Job& job) {
  checkpoints::Checkpoints& checkpoints = session_.facilities().checkpoints;
  const Sandbox sandbox = session_.sandbox();
  auto shot = co_await checkpoints.capture(sandbox);
  if (shot && !shot->checkpoint.exact && !closed_ && (job.turn != 0 || !job.is_dropped)) {
    shot = co_await capture_frozen(session_, sandbox, true);
    bool is_right = true;
    if (shot) is_right = co_await checkpoints.confirm(sandbox.id, shot->presumed);
    if (!is_right) shot = co_await capture_frozen(session_, sandbox, false);
  }
  while (job.turn == 0 && !job.is_dropped && !closed_) co_await job.changed.wait();
  if (job.turn == 0) co_return done;
  if (!shot) co_return shot.error();
  shot->checkpoint.kind = "turn";
  shot->checkpoint.turn = job.turn;
  CO_TRY(co_await checkpoints.record(sandbox, shot->checkpoint));
  co_return done;
}

Task<> TurnCheckpoints::keep(std::shared_ptr<TurnCheckpoints> self, std::shared_ptr<Job> job) {
  const Status kept = co_await self->try_to_keep(*job);
  self->jobs_.remove(job);
  self->finished_.notify();
  if (kept || std::exchange(self->has_complained_, true)) co_return;
  const std::string why = printable(kept.error().message);
  self->session_.report(
      fmt::format("turn {} has no checkpoint, and later ones may have none: {}", job->turn, why),
      events::checkpoint_failed({.at = "turn", .turn = job->turn, .why = why}));
}

Task<bool> TurnCheckpoints::wait_for(std::int64_t turn, Duration timeout) {
  const auto is_kept = [&] {
    return turn == 0 ||
           std::ranges::none_of(jobs_, [&](const auto& job) { return job->turn == turn; });
  };
  // Another turn's checkpoint may finish first.
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!is_kept() && std::chrono::steady_clock::now() < deadline)
    co_await finished_.wait(
        std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()));
  co_return is_kept();
}

void TurnCheckpoints::close() {
  closed_ = true;
  for (const auto& job : jobs_) job->changed.notify();
}

}  // namespace paddock::session
