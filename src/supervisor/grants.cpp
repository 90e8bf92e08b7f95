#include "supervisor/grants.h"

#include <algorithm>

#include "base/log.h"
#include "contract/events/sandbox.h"
#include "profiles/loader.h"
#include "store/approvals.h"
#include "store/store.h"

namespace paddock::supervisor {
namespace {

constexpr const char* caller_removed = "caller-removed";
constexpr const char* grant_withdrawn = "grant-withdrawn";

bool needs_a_grant(const config::DaemonConfig& config, const Record& record) {
  return config.is_service() && record.companion() == nullptr && record.build() == nullptr;
}

}  // namespace

Status grant_profile(const config::DaemonConfig& config, const std::string& owner,
                     CreateRequest& request) {
  std::string& name = request.settings.profile_name;
  if (!config.is_service()) {
    if (name.empty()) return done;
    return fail(Fault::Invalid,
                "a personal daemon takes a profile's name only when it creates a sandbox");
  }
  if (!request.layers.empty()) return check_may_widen(config);
  const auto caller = config.callers.find(owner);
  if (name.empty() && caller != config.callers.end() && !caller->second.profiles.empty())
    name = caller->second.profiles[0];
  ASSIGN(const auto layers, config.granted(owner, name));
  request.layers = profiles::layers_to_json(layers);
  return done;
}

Result<JsonArray> granted_layers(const config::DaemonConfig& config, const Record& record) {
  if (!needs_a_grant(config, record)) return record.layers;
  ASSIGN(const auto layers, config.granted(record.owner, record.settings.profile_name));
  return profiles::layers_to_json(layers);
}

Task<Status> adopt_layers(StoredSandbox& stored, JsonArray layers) {
  if (layers == stored.record().layers) co_return done;
  const store::Change change{
      events::profile_changed({.profile = stored.record().settings.profile_name})};
  const auto edit = [&](Record& record) { record.layers = layers; };
  co_return co_await stored.change(change, edit);
}

std::optional<std::string> withdrawal_of(const config::DaemonConfig& config, const Record& record) {
  if (!config.is_service() || record.build() != nullptr) return std::nullopt;
  if (config.granted(record.owner, record.settings.profile_name)) return std::nullopt;
  return config.callers.contains(record.owner) ? grant_withdrawn : caller_removed;
}

bool is_withdrawal(std::string_view reason) {
  return reason == caller_removed || reason == grant_withdrawn;
}

Task<> forget_ungranted_answers(const config::DaemonConfig& config, store::Store& stored) {
  if (!config.is_service()) co_return;
  const auto answers = co_await stored.call(store::list_answers);
  if (!answers) {
    log_line(answers.error().within("cannot read the remembered answers").message);
    co_return;
  }
  const std::string by = "the configuration";
  for (const store::StandingAnswer& answer : *answers) {
    if (!answer.allowed || config.granted(answer.owner, answer.profile)) continue;
    const Status forgotten = co_await stored.call(store::forget_answer, answer.id, by);
    if (!forgotten) log_line(forgotten.error().within("cannot forget " + answer.id).message);
  }
}

Status check_may_widen(const config::DaemonConfig& config) {
  if (!config.is_service()) return done;
  return fail(Fault::Denied,
              "a service runs only the profiles that its operator grants; ask for the rule there");
}

store::MaybeNumber max_sandboxes(const config::DaemonConfig& config, const Record& record) {
  const auto caller = config.callers.find(record.owner);
  if (!needs_a_grant(config, record) || caller == config.callers.end()) return std::nullopt;
  return caller->second.max_sandboxes;
}

Status check_max_running(const config::DaemonConfig& config, const Registry& registry,
                         const Record& record) {
  const auto caller = config.callers.find(record.owner);
  if (!needs_a_grant(config, record) || caller == config.callers.end()) return done;
  const store::MaybeNumber quota = caller->second.max_running;
  const auto counts = [&](const EntryPtr& entry) {
    return entry->record().owner == record.owner && needs_a_grant(config, entry->record()) &&
           (entry->has_jail() || entry->state() == State::Starting);
  };
  if (!quota || std::ranges::count_if(registry.all_in_use(), counts) <= *quota) return done;
  return fail(Fault::Denied, "max_running is {} for {}; `paddock stop` one first", *quota,
              record.owner);
}

}  // namespace paddock::supervisor
