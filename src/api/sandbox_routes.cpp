#include <unistd.h>

#include "api/endpoints.h"
#include "api/operators.h"
#include "api/views.h"
#include "base/files.h"
#include "config/daemon_config.h"
#include "generated/version.h"
#include "llmproxy/prompts.h"
#include "operations/amendments.h"
#include "profiles/loader.h"
#include "store/jobs.h"

namespace paddock::api {
namespace {

Result<contract::SandboxWithProfile> view_with_profile(const store::SandboxRecord& record) {
  ASSIGN(auto layers, profiles::layers_from_json(record.layers));
  return contract::SandboxWithProfile{view(record), std::move(layers)};
}

Reply<contract::DaemonStatus> status(Call& call) {
  contract::DaemonStatus shown{
      .version = version, .pid = getpid(), .descriptors = std::ssize(list_folder("/proc/self/fd"))};
  for (const auto& [profile, size] : call.facilities.config.pool) {
    if (call.facilities.config.granted(call.owner, profile))
      shown.pool[profile] =
          static_cast<std::int64_t>(call.lifecycle.pool.ready(call.owner, profile));
  }
  // A personal daemon says what is wrong to the user who meets it.
  if (!call.facilities.config.is_service()) co_return shown;
  const Checks checks = co_await call.backend.check_health();
  shown.ready = is_ready(checks);
  // The trouble of a sink or of Slack can name the operator's hosts.
  const bool sees_all = call.identity.is_operator || !call.facilities.config.is_service();
  for (const Check& one : checks) {
    if (one.problem.empty()) continue;
    shown.problems[one.name] = one.is_vital || sees_all ? one.problem : "an operator sees why";
  }
  co_return shown;
}

// A copy that nobody is filling holds nothing, and does not block its name.
Task<> free_name(Call& call, std::string name) {
  if (name.empty()) co_return;
  const auto entry = co_await call.lifecycle.registry.find(call.owner, name);
  if (entry && (*entry)->record().settings.unfilled && (*entry)->record().name == name)
    ignore(co_await call.lifecycle.supervisor.remove(*entry, false));
}

Reply<contract::SandboxWithProfile> create_sandbox(Call& call, const contract::Creation& request) {
  CreateRequest wanted = create_request_of(request);
  wanted.settings.remove_on_exit = request.remove_on_exit;
  wanted.settings.copy = request.copy;
  wanted.settings.unfilled = request.awaits_setup;
  if (!call.may_touch(request.name)) {
    co_return fail(Fault::Denied, "the token {} needs a name that fits {}", call.actor,
                   join(call.identity.sandboxes, " or "));
  }
  co_await free_name(call, request.name);
  CO_ASSIGN(const auto entry, co_await call.lifecycle.factory.create_for(call.owner, wanted));
  co_return view_with_profile(entry->record());
}

Task<Status> add_activity(Call& call, const store::SandboxRecord& record,
                          contract::Sandbox& shown) {
  store::Store& stored = call.facilities.store;
  shown.trivial = false;
  if (record.turns > 0) {
    CO_ASSIGN(const store::Opening opening, co_await stored.call(store::opening_of, record.id));
    shown.prompt = contract::unless_empty(llmproxy::prompt_in(opening.dialect, opening.messages));
  } else if (record.settings.unnamed && !record.running) {
    CO_ASSIGN(shown.trivial, co_await stored.call(store::did_nothing, record.id));
  }
  co_return done;
}

Reply<contract::Sandboxes> list_sandboxes(Call& call, const contract::SandboxQuery& request) {
  CO_ASSIGN(const Strings owners, co_await owners_in_view(call, request.all));
  // A prompt is a part of the history, which neither `run` alone nor an operator may read.
  const bool tells_activity = request.activity && call.identity.has_scope("read");
  contract::Sandboxes listing;
  for (const std::string& owner : owners) {
    CO_ASSIGN(const auto records,
              co_await call.facilities.store.call(store::list_sandboxes, owner));
    for (const store::SandboxRecord& record : records) {
      if (!call.may_touch(name_seen_by(call, owner, record.name))) continue;
      contract::Sandbox& shown = listing.sandboxes.emplace_back(view(record));
      if (owner != call.owner) shown.caller = owner;
      if (owner == call.owner && tells_activity) CO_TRY(co_await add_activity(call, record, shown));
    }
  }
  co_return listing;
}

Reply<contract::SandboxWithProfile> show_sandbox(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(auto shown, view_with_profile(record));
  if (record.owner != call.owner) shown.caller = record.owner;
  co_return shown;
}

Reply<Nothing> remove_sandbox(Call& call, const contract::Removal& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  const Record record = entry->record();
  CO_TRY(co_await call.lifecycle.supervisor.remove(entry, request.force));
  if (record.owner == call.facilities.config.triggers.agent.caller) {
    const Status stripped = co_await call.facilities.store.call(store::strip_jobs, record.name);
    if (!stripped) co_return stripped.error().within("it is removed, but not its runs' payloads");
  }
  co_return nothing;
}

Reply<Nothing> stop(Call& call, const contract::Stop& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  const Duration grace = std::clamp<Duration>(Duration(request.grace_ms), 0ms, 24h);
  CO_TRY(co_await call.lifecycle.supervisor.stop(entry, grace));
  co_return nothing;
}

Reply<contract::Notices> allow(Call& call, const contract::AllowRules& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());

  CO_ASSIGN(const Strings notices,
            co_await operations::allow(call.facilities, entry, request.rules));
  co_return contract::Notices{notices};
}

Reply<Nothing> hold_unlisted(Call& call, const contract::Deciding& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto session, supervisor::session_of(*entry));
  session->oversight().set_deciding(request.deciding);
  co_return nothing;
}

Reply<Nothing> publish(Call& call, const contract::Publication& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await operations::publish(call.facilities, entry, request.port));
  co_return nothing;
}

}  // namespace

Endpoints sandbox_routes() {
  return {serve(routes::get_status, status),
          serve(routes::create_sandbox, create_sandbox),
          serve(routes::list_sandboxes, list_sandboxes),
          serve(routes::get_sandbox, show_sandbox),
          serve(routes::remove_sandbox, remove_sandbox),
          serve(routes::stop_sandbox, stop),
          serve(routes::allow, allow),
          serve(routes::hold_unlisted, hold_unlisted),
          serve(routes::publish, publish)};
}

}  // namespace paddock::api
