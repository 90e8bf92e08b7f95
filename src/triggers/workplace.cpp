#include "triggers/workplace.h"

#include "base/files.h"
#include "store/retention.h"
#include "triggers/selection.h"
#include "workspace/erase.h"

namespace paddock::triggers {
namespace {

constexpr Duration time_to_clone = 30min;
constexpr size_t max_clone_complaint = 600;

}  // namespace

Task<Result<bool>> Workplace::open() {
  auto found = co_await lifecycle_.registry.find(errand_.agent.caller, errand_.lane);
  if (!found && found.error().kind != Fault::NotFound) co_return found.error();
  if (found && !(*found)->record().settings.unfilled) {
    entry_ = *found;
    id_ = entry_->record().id;
    co_return false;
  }
  if (found) CO_TRY(co_await clear());  // its clone was cut short
  CO_TRY(co_await create());
  co_return true;
}

Task<Status> Workplace::create() {
  CO_ASSIGN(const std::string url, repository_for(errand_.trigger, errand_.order.parsed_payload()));
  const CreateRequest request{errand_.lane,
                              usual_copy_target,
                              {},
                              {.profile_name = errand_.profile(), .unfilled = !url.empty()}};
  if (request.settings.profile_name.empty())
    co_return fail("the configuration no longer allows it");
  CO_ASSIGN(entry_, co_await lifecycle_.factory.create_for(errand_.agent.caller, request));
  id_ = entry_->record().id;
  if (url.empty()) co_return done;
  const Status cloned = co_await clone(url);
  if (cloned) co_return done;
  ignore(co_await clear());
  co_return cloned.error().within("cannot clone " + url);
}

// In a jail of its own, so the profile's rules and credentials hold, and git runs nothing outside.
Task<Status> Workplace::clone(std::string url) {
  if (!entry_->record().settings.unfilled)
    co_return fail("the profile's snapshot brings the workspace");
  CO_TRY(co_await furnish());
  const RunRequest request{.arguments = {"git", "clone", "--quiet", "--", url, "."},
                           .merge_stderr = true,
                           .setup = true};
  plan::Secrets none;
  CO_ASSIGN(const auto git, co_await lifecycle_.starter.start(entry_, request, std::move(none)));
  const auto deadline = std::chrono::steady_clock::now() + time_to_clone;
  while (entry_->has_jail()) {
    if (std::chrono::steady_clock::now() > deadline) co_return fail("it took over half an hour");
    co_await sleep_for(50ms);
  }
  if (!entry_->record().settings.unfilled) co_return done;
  co_return fail("git ended with {}: {}", entry_->record().exit_code.value_or(-1),
                 trim(printable(git->last_output(max_clone_complaint), "\n")));
}

// Each message runs under the profile of whoever wrote it.
Task<Status> Workplace::furnish() {
  CO_ASSIGN(const Cleanup locked, co_await entry_->lock());
  const std::string profile = errand_.profile();
  if (profile.empty()) co_return fail("the configuration no longer allows it");
  const store::Change quietly{.durability = store::Durability::ProcessCrash};
  const auto edit = [&](Record& record) {
    record.settings.profile_name = profile;
    record.settings.trigger = errand_.origin;
    record.settings.requester = errand_.is_from_slack() ? "slack:" + errand_.order.user : "";
  };
  CO_TRY(co_await entry_->stored()->change(quietly, edit));
  const auto write = [&]() -> Status {
    if (!errand_.order.payload) return done;
    const std::string home = facilities_.state.sandbox(id_) + "/home";
    TRY(make_private_folders(home));
    // An earlier run may have left anything there.
    TRY(workspace::erase_matches(home, "payload"));
    return replace_file(home + "/payload", *errand_.order.payload);
  };
  co_return co_await facilities_.workers.run(write);
}

Task<Status> Workplace::start_agent() {
  CO_TRY(co_await furnish());
  // After `forget` the agent has no conversation to carry on.
  CO_ASSIGN(const std::int64_t turns, co_await facilities_.store.call(store::count_turns, id_));
  RunRequest request;
  request.arguments = turns > 0 ? errand_.agent.resume : errand_.agent.command;
  plan::Secrets none;
  CO_TRY(co_await lifecycle_.starter.start(entry_, request, std::move(none)));
  co_return done;
}

Task<Status> Workplace::clear() {
  const auto entry = co_await lifecycle_.registry.find(errand_.agent.caller, errand_.lane);
  if (!entry) co_return done;
  co_return co_await lifecycle_.supervisor.discard(*entry);
}

}  // namespace paddock::triggers
