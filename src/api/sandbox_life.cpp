#include "api/sandbox_life.h"

#include "api/views.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/jobs.h"
#include "supervisor/named_profiles.h"

namespace paddock::api {
namespace {

constexpr size_t max_labels = 64;
constexpr size_t max_label_key = 128;
constexpr size_t max_label_value = 4096;
constexpr size_t max_own_environment = 256 * kib;
// The kernel starts no program that has a longer one.
constexpr size_t max_own_variable = 128 * kib - 2;
constexpr size_t max_narrowing_rules = 256;
constexpr size_t max_narrowing_bytes = 64 * kib;

Status check_labels(const StringMap& labels) {
  if (labels.size() > max_labels)
    return fail(Fault::TooLarge, "a sandbox has at most {} labels", max_labels);
  for (const auto& [key, value] : labels) {
    if (key.size() > max_label_key || value.size() > max_label_value) {
      return fail(Fault::TooLarge, "a label's key has at most {} bytes, and its value {}",
                  max_label_key, max_label_value);
    }
    if (key.empty() || contains(key, "=") || (key + value).find('\0') != std::string::npos) {
      return fail(Fault::Invalid, "the label \"{}\" needs a key without \"=\", and can hold no NUL",
                  printable(key));
    }
  }
  return done;
}

Status check_own_environment(const StringMap& environment) {
  size_t bytes = 0;
  for (const auto& [name, value] : environment) {
    const size_t size = name.size() + value.size();
    bytes += size + 2;
    if (bytes > max_own_environment || size > max_own_variable)
      return fail(Fault::TooLarge, "\"env\" holds at most 256 KiB, and one variable under 128 KiB");
    if (name.empty() || contains(name, "=") || (name + value).find('\0') != std::string::npos) {
      return fail(Fault::Invalid,
                  "the variable \"{}\" needs a name without \"=\", and can hold no NUL",
                  printable(shorten(name, 80)));
    }
  }
  return done;
}

Status check_creation(const contract::Creation& request) {
  TRY(check_labels(request.labels));
  TRY(check_own_environment(request.env));
  const contract::Narrowing& narrow = request.narrow;
  if (narrow.deny.size() + narrow.tools.size() > max_narrowing_rules ||
      to_text(contract::encode(narrow)).size() > max_narrowing_bytes)
    return fail(Fault::TooLarge, "\"narrow\" holds at most {} rules and 64 KiB",
                max_narrowing_rules);
  if (request.start && request.awaits_setup)
    return fail(Fault::Invalid, R"("start" does not go with "awaits_setup")");
  if (!request.start && !request.secrets.empty())
    return fail(Fault::Invalid, R"("secrets" are not stored, so they need "start")");
  return done;
}

store::Terms terms_of(const contract::Creation& request) {
  const bool has_project = !request.project.empty();
  store::Terms terms{.labels = request.labels,
                     .environment = request.env,
                     .stands_by = request.start || !has_project,
                     .deadline_removes = request.on_deadline.empty()
                                             ? !has_project
                                             : request.on_deadline == "remove"};
  JsonObject bounds = contract::encode<contract::Bounds>(request);
  if (bounds != contract::encode(contract::Bounds())) terms.bounds = std::move(bounds);
  return terms;
}

// On a personal daemon, a path or a profile of the caller's choice reaches all that the user has.
Reply<CreateRequest> admit_creation(Call& call, contract::Creation& request) {
  const std::string asked_profile = request.profile_name;
  CO_ASSIGN(const bool is_offered,
            co_await supervisor::resolve_profile_name(call.facilities, call.owner, request));
  const bool needs_no_admin = is_offered && request.project.empty() && request.home.empty() &&
                              request.profile_files.empty();
  if (!needs_no_admin && !call.facilities.config.is_service())
    CO_TRY(call.require("admin", "a sandbox with a project, a preset or a profile of its own"));
  if (!call.may_touch(request.name)) {
    co_return fail(Fault::Denied, "the token {} needs a name that fits {}", call.actor,
                   join(call.identity.sandboxes, " or "));
  }
  CreateRequest wanted = create_request_of(request);
  if (request.project == no_project)
    co_return fail(Fault::Invalid, "the project {} is not a folder", request.project);
  if (request.project.empty()) wanted.project = no_project;
  wanted.settings.remove_on_exit = request.remove_on_exit;
  wanted.settings.copy = request.copy;
  wanted.settings.unfilled = request.awaits_setup;
  wanted.settings.terms = terms_of(request);
  wanted.settings.terms.asked_profile = asked_profile;
  wanted.settings.terms.needs_no_admin = needs_no_admin;
  CO_ASSIGN(wanted.deadline, supervisor::deadline_after(request.lifetime_ms));
  co_return wanted;
}

Status check_only_narrows(const Sandbox& sandbox) {
  if (sandbox.settings.terms.bounds.is_null()) return done;
  policy::Profile profile = sandbox.profile;
  ASSIGN(const Strings too_high, apply_bounds(sandbox, profile));
  if (too_high.empty()) return done;
  return fail(Fault::Denied,
              "a caller can only lower its profile's limits, and this would raise {}",
              join(too_high, " and "));
}

Status check_may_remove(const Call& call, const Record& record) {
  if (call.facilities.config.is_service() || record.settings.terms.needs_no_admin) return done;
  return call.require("admin", "removing this sandbox");
}

// A copy that nobody is filling holds nothing, and does not block its name.
Task<> free_name(Call& call, std::string name) {
  if (name.empty()) co_return;
  const auto entry = co_await call.lifecycle.registry.find(call.owner, name);
  if (entry && (*entry)->record().settings.unfilled && (*entry)->record().name == name &&
      check_may_remove(call, (*entry)->record()))
    ignore(co_await call.lifecycle.supervisor.remove(*entry, false));
}

Task<Status> start_or_remove(Call& call, supervisor::EntryPtr entry, const StringMap& given) {
  plan::Secrets secrets;
  for (const auto& [name, value] : given) secrets[name] = Secret(value);
  const RunRequest run{.by = call.actor};
  Status started = co_await call.lifecycle.starter.ensure_running(entry, run, std::move(secrets));
  if (started) co_return done;
  const Status removed = co_await call.lifecycle.supervisor.remove(entry, true);
  if (!removed) log_line(removed.error().within("cannot remove " + entry->record().name).message);
  co_return started;
}

}  // namespace

Reply<supervisor::EntryPtr> create_for_caller(Call& call, contract::Creation request,
                                              store::E2bTerms e2b) {
  CO_TRY(check_creation(request));
  CO_ASSIGN(CreateRequest wanted, co_await admit_creation(call, request));
  wanted.settings.terms.e2b = e2b;
  supervisor::Factory& factory = call.lifecycle.factory;
  CO_ASSIGN(Sandbox sandbox, co_await factory.draft(call.owner, std::move(wanted)));
  CO_TRY(check_only_narrows(sandbox));
  co_await free_name(call, request.name);
  CO_ASSIGN(supervisor::EntryPtr entry, co_await factory.create(std::move(sandbox)));
  // A deadline that comes during the start waits for it.
  const Cleanup turn = co_await entry->deadline_turn.lock();
  call.lifecycle.deadlines.note(entry->record().deadline);
  if (request.start) CO_TRY(co_await start_or_remove(call, entry, request.secrets));
  co_return entry;
}

Task<Status> remove_for_caller(Call& call, supervisor::EntryPtr entry, bool force) {
  const Record record = entry->record();
  CO_TRY(check_may_remove(call, record));
  CO_TRY(co_await call.lifecycle.supervisor.remove(entry, force));
  if (record.owner == call.facilities.config.triggers.agent.caller) {
    const Status stripped = co_await call.facilities.store.call(store::strip_jobs, record.name);
    if (!stripped) co_return stripped.error().within("it is removed, but not its runs' payloads");
  }
  co_return done;
}

Task<Status> move_deadline(Call& call, supervisor::EntryPtr entry, store::MaybeNumber lifetime_ms) {
  if (entry->record().settings.terms.deadline_removes)
    CO_TRY(check_may_remove(call, entry->record()));
  co_return co_await call.lifecycle.deadlines.move(entry, lifetime_ms, call.actor);
}

}  // namespace paddock::api
