#include "operations/undo.h"

#include <algorithm>
#include <array>
#include <ranges>
#include "base/files.h"
#include "checkpoints/checkpoints.h"
#include "checkpoints/periods.h"
#include "llmproxy/prompts.h"
#include "plan/masks.h"
#include "secrets/restoration.h"
#include "session/session.h"
#include "store/missed_checkpoints.h"
#include "workspace/changes.h"
#include "workspace/file_times.h"

namespace paddock::operations {
namespace {

using checkpoints::Witnessed;
using workspace::MovedRef;

constexpr size_t max_log_lines = 20;

// No later turn's work is in the files, since undos have taken it back.
std::int64_t last_standing_turn(const std::vector<store::Checkpoint>& all) {
  std::int64_t taken_back_from = INT64_MAX;  // a checkpoint's number
  for (const store::Checkpoint& one : std::views::reverse(all)) {
    if (one.number >= taken_back_from) continue;
    if (one.kind == "turn") return taken_back_from == INT64_MAX ? INT64_MAX : one.turn;
    const Witnessed undo = Witnessed::from(one.witnessed);
    if (undo.back_to != 0 && !undo.is_partial) taken_back_from = undo.back_to;
  }
  return taken_back_from == INT64_MAX ? INT64_MAX : 0;
}

contract::MovedRef view_of(const MovedRef& ref) {
  constexpr std::array<const char*, 3> fates{"restored", "kept", "conflict"};
  contract::MovedRef shown{.name = ref.name,
                           .repository = ref.repository,
                           .fate = fates.at(static_cast<size_t>(ref.fate)),
                           .now = contract::unless_empty(shorten(ref.now, 200)),
                           .wanted = contract::unless_empty(shorten(ref.wanted, 200)),
                           .moves = std::ssize(ref.log)};
  for (size_t i = ref.log.size() - std::min(ref.log.size(), max_log_lines); i < ref.log.size(); ++i)
    shown.log.push_back(shorten(ref.log[i], 200));
  return shown;
}

// The project, or its git folder where that lies elsewhere.
struct Place {
  std::string shown_as;  // what stands before its paths
  workspace::UndoTerms terms;
  std::vector<workspace::Period> periods;
  std::unique_ptr<secrets::Restoration> restoration;
  workspace::UndoPlan plan;

  std::string show(const std::string& path) const {
    return shown_as.empty() || path.empty() ? shown_as + path : join_path(shown_as, path);
  }
};

class Undoing {
 public:
  Undoing(const Facilities& facilities, Sandbox sandbox, std::shared_ptr<session::Session> session,
          contract::Undo request)
      : facilities_(facilities),
        checkpoints_(facilities.checkpoints),
        sandbox_(std::move(sandbox)),
        session_(std::move(session)),
        request_(std::move(request)) {}

  Task<Result<contract::Undone>> run() {
    CO_ASSIGN(paths_, workspace::tidy_paths(request_.paths));
    CO_ASSIGN(content_, co_await checkpoints_.content_of(sandbox_.owner));
    const workspace::ContentStore::Lease lease = content_->lease();
    CO_ASSIGN(auto all, co_await facilities_.store.call(store::list_checkpoints, sandbox_.id));
    CO_ASSIGN(const store::Checkpoint target, co_await find_target(all));
    undone_.to = fmt::format("c{}", target.number);
    undone_.exact = target.exact;

    CO_ASSIGN(checkpoints::Checkpoints::Shot now, co_await checkpoints_.capture(sandbox_));
    now.checkpoint.kind = "undo";
    now.checkpoint.witnessed = peek_at_the_logbook();
    for (const store::Checkpoint& one : all) {
      if (one.number == target.number || (one.number > target.number && one.kind == "start"))
        outsets_.push_back(checkpoints::moment_of(one));
    }
    now_ = checkpoints::moment_of(now.checkpoint);
    all.push_back(now.checkpoint);
    checkpoints::Periods periods =
        checkpoints::periods_since(std::move(all), target.number, sandbox_.is_copy());
    undone_.company = std::move(periods.company);
    add_place("", checkpoints_.files_scope(sandbox_).root, std::move(periods.files));
    if (!target.repository.empty() && !sandbox_.jail.repository.empty() &&
        workspace::is_chosen(".git", paths_))
      add_place(".git", sandbox_.jail.repository, std::move(periods.repository));

    const auto plan = [this] { return make_plans(); };
    CO_TRY(co_await checkpoints_.workers().run(plan));
    if (!request_.plan.empty() && request_.plan != undone_.plan)
      co_return fail(Fault::Conflict,
                     "the files have changed since that was shown, so nothing was undone");
    if (request_.dry_run || !has_changes() || !are_conflicts_settled()) co_return undone_;
    if (!now.checkpoint.exact && !request_.force) {
      co_return fail(Fault::Conflict,
                     "something is changing the files; stop it and try again, or use --force");
    }
    CO_TRY(co_await carry_out(now.checkpoint, target));
    co_return undone_;
  }

 private:
  Task<Result<store::Checkpoint>> find_target(const std::vector<store::Checkpoint>& all) {
    std::string point = request_.to;
    if (request_.prompt) {
      CO_ASSIGN(
          const llmproxy::Prompts prompts,
          co_await llmproxy::list_prompts(facilities_.store, facilities_.readers, sandbox_.id));
      const auto after = prompts.upper_bound(last_standing_turn(all));
      if (after == prompts.begin())
        co_return fail(Fault::Conflict, "{} has no prompt left to take back", sandbox_.name);
      point = std::to_string(std::prev(after)->first);
      undone_.prompt = std::prev(after)->second;
    } else if (point.empty()) {
      // An older run's start would take back more than was asked for.
      point = "run";
      CO_TRY(co_await facilities_.store.call(store::require_checkpoint, sandbox_.id, point));
      if (!all.empty() && sandbox_.started_at > all.back().time && !sandbox_.jail.checkpointed)
        co_return fail(Fault::Conflict, "the last run of {} has no checkpoints", sandbox_.name);
    }
    co_return co_await facilities_.store.call(store::require_checkpoint, sandbox_.id, point);
  }

  // The spells stay in it, since this undo may store nothing.
  std::string peek_at_the_logbook() {
    if (!session_) return "";
    checkpoints::Logbook& logbook = session_->witness().logbook();
    logbook.pause(now_ms());
    const Witnessed witnessed{logbook.take()};
    logbook.give_back(witnessed.spells);
    return witnessed.text();
  }

  void add_place(std::string shown_as, const std::string& root,
                 std::vector<workspace::Period> periods) {
    const bool is_project = shown_as.empty();
    places_.push_back({std::move(shown_as),
                       {.root = root,
                        .project = is_project ? root : sandbox_.project,
                        .paths = is_project ? paths_ : Strings(),
                        .keeps_conflicts = request_.keep,
                        .brings_back = request_.force},
                       std::move(periods),
                       std::make_unique<secrets::Restoration>(
                           plan::masker_for(facilities_.state, sandbox_), sandbox_.settings.home,
                           root, workspace::fetch_from(*content_))});
  }

  Status make_plans() {
    for (Place& place : places_) {
      ASSIGN(place.plan, workspace::plan_undo(*content_, place.periods, place.terms));
      if (place.shown_as.empty()) TRY(mind_the_gaps(place.plan));
      TRY(place.restoration->prepare(place.plan.changes));
      show(place);
      Strings context = place.plan.conflicts;
      context.push_back(undone_.plan);
      undone_.plan = workspace::fingerprint(place.plan.changes, context);
    }
    gather_notices();
    for (const std::string& path : paths_) {
      const auto is_there = [&](const std::string& one) { return is_within(one, path); };
      if (!path.empty() &&
          std::ranges::none_of(undone_.files, is_there, &contract::ChangedFile::path) &&
          std::ranges::none_of(undone_.conflicts, is_there) &&
          std::ranges::none_of(undone_.kept, is_there) &&
          std::ranges::none_of(undone_.moved, is_there) &&
          std::ranges::none_of(undone_.left_out, is_there) &&
          !is_within_any(path, undone_.left_out) && std::ranges::none_of(undone_.refused, is_there))
        return fail(Fault::NotFound, "there is no change to take back at {}", printable(path));
    }
    return done;
  }

  Status mind_the_gaps(workspace::UndoPlan& plan) {
    const workspace::Scope scope = checkpoints_.files_scope(sandbox_);
    std::set<std::string> spared;
    for (const workspace::Change& change : plan.changes) spared.insert(change.path);
    for (const workspace::Moment& outset : outsets_) {
      ASSIGN(const Strings moved,
             workspace::Gaps(*content_, scope, outset, now_).spare(plan.changes));
      undone_.moved.insert(undone_.moved.end(), moved.begin(), moved.end());
    }
    for (const workspace::Change& change : plan.changes) spared.erase(change.path);
    std::erase_if(plan.conflicts, [&](const std::string& path) { return spared.contains(path); });
    ASSIGN(undone_.left_out,
           workspace::Gaps(*content_, scope, outsets_.front(), now_).touched(paths_));
    return done;
  }

  void show(const Place& place) {
    for (workspace::Change& change : workspace::of_files(place.plan.changes)) {
      change.path = place.show(change.path);
      undone_.files.push_back(workspace::describe(change));
    }
    const auto add = [&](const auto& paths, Strings& shown) {
      for (const std::string& path : paths) shown.push_back(place.show(path));
    };
    add(place.plan.kept, undone_.kept);
    add(place.plan.conflicts, undone_.conflicts);
    add(place.restoration->left, undone_.refused);
    for (const MovedRef& ref : place.plan.refs) undone_.refs.push_back(view_of(ref));
  }

  void gather_notices() {
    undone_.notices.clear();
    for (const Place& place : places_) {
      const Strings& notices = place.restoration->notices;
      undone_.notices.insert(undone_.notices.end(), notices.begin(), notices.end());
    }
  }

  bool has_changes() const {
    return std::ranges::any_of(places_, [](const Place& one) { return !one.plan.changes.empty(); });
  }

  bool are_conflicts_settled() const {
    const std::set<std::string> confirmed(request_.confirmed.begin(), request_.confirmed.end());
    return request_.force || request_.keep ||
           std::ranges::all_of(undone_.conflicts,
                               [&](const std::string& one) { return confirmed.contains(one); });
  }

  Status set_times(const Place& project) {
    std::vector<workspace::Change> written = project.plan.changes;
    std::erase_if(written,
                  [&](const auto& one) { return project.restoration->left.contains(one.path); });
    return workspace::set_times_of_changes(*content_, checkpoints_.files_scope(sandbox_),
                                           outsets_.front().ledger, written);
  }

  // What somebody saved meanwhile must not pass for this undo's work, or the next would take it.
  Task<Status> record_end(store::Checkpoint after, Witnessed account) {
    const auto compare = [&]() -> Result<Strings> {
      Strings paths;
      for (const Place& place : places_) {
        const workspace::Hash& tree = place.shown_as.empty() ? after.tree : after.repository;
        if (place.periods.empty()) continue;
        ASSIGN(const auto happened,
               workspace::compare(*content_, place.periods.back().after, tree));
        const Strings beside = workspace::beside_the_plan(happened, place.plan.changes);
        paths.insert(paths.end(), beside.begin(), beside.end());
      }
      return paths;
    };

    CO_ASSIGN(account.meanwhile, co_await checkpoints_.workers().run(compare));
    after.kind = "undone";
    after.witnessed = account.text();
    CO_TRY(co_await checkpoints_.record(sandbox_, after));
    co_return done;
  }

  Task<Status> carry_out(store::Checkpoint now, store::Checkpoint target) {
    CO_ASSIGN(const auto saved, co_await checkpoints_.record(sandbox_, now));
    undone_.saved = fmt::format("c{}", saved.number);
    const auto write = [this]() -> Status {
      for (const Place& place : places_) TRY(place.restoration->write(place.plan.changes));
      return set_times(places_.front());
    };
    Status outcome = co_await checkpoints_.workers().run(write);
    gather_notices();
    undone_.refused.clear();
    for (const Place& place : places_) {
      for (const std::string& path : place.restoration->left)
        undone_.refused.push_back(place.show(path));
    }
    // A file that was replaced has lost its mask, or whatever else was mounted over it.
    if (session_) co_await session_->catch_up_on_files();
    auto after = co_await checkpoints_.capture(sandbox_);
    if (after) {
      const Witnessed account{.back_to = target.number, .is_partial = !outcome || !paths_.empty()};
      const Status recorded = co_await record_end(after->checkpoint, account);
      if (!recorded) after = recorded.error();
    }
    if (outcome && after) co_return done;
    co_return (outcome ? after.error() : outcome.error())
        .within(
            fmt::format("the undo did not finish (c{} has the files as they were)", saved.number));
  }

  const Facilities& facilities_;
  checkpoints::Checkpoints& checkpoints_;
  Sandbox sandbox_;
  std::shared_ptr<session::Session> session_;  // null unless it is running
  contract::Undo request_;
  Strings paths_;
  std::shared_ptr<workspace::ContentStore> content_;
  std::vector<workspace::Moment> outsets_;  // the target, and the starts of later runs
  workspace::Moment now_;
  std::vector<Place> places_;  // the project first
  contract::Undone undone_;
};

Status check_request(const contract::Undo& request, const Record& record) {
  if (request.prompt && !request.to.empty())
    return fail(Fault::Invalid, "give either a prompt to take back or a point to go to");
  if (request.force && request.keep)
    return fail(Fault::Invalid, "what both have changed can be kept or be forced, but not both");
  if (record.running && !request.prompt && request.to.empty()) {
    return fail(Fault::Conflict,
                "{0} is running; first `paddock stop {0}`, or take back its last prompt with "
                "--prompt",
                record.name);
  }
  return done;
}

Status check_nobody_is_at_work(const supervisor::Registry& registry, const Sandbox& sandbox) {
  for (const supervisor::EntryPtr& other : registry.all_in_use()) {
    const Record& record = other->record();
    if (!record.running || record.id == sandbox.id || !session::share_files(record, sandbox))
      continue;
    if (!other->has_jail() || other->session->witness().logbook().is_working())
      return fail(Fault::Conflict, "{} is working in that project; stop it, or use --force",
                  record.name);
  }
  return done;
}

}  // namespace

Task<Result<contract::Undone>> undo(const Facilities& facilities,
                                    const supervisor::Registry& registry,
                                    supervisor::EntryPtr entry, contract::Undo request) {
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  co_await entry->wait_while(supervisor::State::Ending);
  CO_TRY(entry->check_usable());
  CO_TRY(check_request(request, entry->record()));
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(entry->record()));
  const bool is_careful = !request.force && !request.dry_run;
  if (is_careful) CO_TRY(check_nobody_is_at_work(registry, sandbox));

  const std::shared_ptr<session::Session> session =
      entry->state() == supervisor::State::Running ? entry->session : nullptr;
  Cleanup postponed;
  Cleanup held;
  if (session) {
    postponed = session->postpone_end();
    const bool is_busy = co_await session->witness().look_now();
    if (is_busy && is_careful) {
      co_return fail(Fault::Conflict,
                     "the agent of {} is running a command; interrupt it, or use --force",
                     sandbox.name);
    }
    if (!request.dry_run) held = session->freezer().hold();
    co_await session->freezer().wait_until_still();
  }
  Undoing undoing(facilities, sandbox, session, std::move(request));
  co_return co_await undoing.run();
}

}  // namespace paddock::operations
