#include "triggers/workplace.h"

#include "base/files.h"
#include "store/retention.h"

namespace paddock::triggers {

Task<Result<bool>> Workplace::open() {
  auto found = co_await lifecycle_.registry.find(errand_.agent.caller, errand_.lane);
  const bool is_new = !found && found.error().kind == Fault::NotFound;
  if (is_new) {
    const CreateRequest request{
        errand_.lane, usual_copy_target, {}, {.profile_name = errand_.profile()}};
    if (request.settings.profile_name.empty())
      co_return fail("the configuration no longer allows it");
    found = co_await lifecycle_.factory.create_for(errand_.agent.caller, request);
  }
  CO_ASSIGN(entry_, std::move(found));
  id_ = entry_->record().id;
  co_return is_new;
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
  const bool has_run = entry_->record().started_at.has_value();
  const auto write = [&]() -> Status {
    if (!errand_.order.payload || has_run) return done;
    const std::string home = facilities_.state.sandbox(id_) + "/home";
    TRY(make_private_folders(home));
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
