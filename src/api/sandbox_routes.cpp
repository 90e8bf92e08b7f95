#include <unistd.h>

#include "api/endpoints.h"
#include "api/operators.h"
#include "api/sandbox_life.h"
#include "api/sandbox_lists.h"
#include "api/views.h"
#include "base/files.h"
#include "config/daemon_config.h"
#include "generated/version.h"
#include "llmproxy/prompts.h"
#include "operations/amendments.h"
#include "profiles/loader.h"
#include "store/browsing.h"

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

Reply<contract::SandboxWithProfile> create_sandbox(Call& call, const contract::Creation& request) {
  CO_ASSIGN(const auto entry, co_await create_for_caller(call, request));
  co_return view_with_profile(entry->record());
}

Task<Status> add_activity(Call& call, const store::SandboxRecord& record,
                          contract::Sandbox& shown) {
  store::Store& stored = call.facilities.store;
  shown.trivial = false;
  if (record.started_at && !record.running) {
    CO_ASSIGN(const std::string reason, co_await stored.call(store::end_reason_of, record.id));
    shown.end_reason = contract::unless_empty(reason);
  }
  if (record.turns > 0) {
    CO_ASSIGN(const store::Opening opening, co_await stored.call(store::opening_of, record.id));
    shown.prompt = contract::unless_empty(llmproxy::prompt_in(opening.dialect, opening.messages));
  } else if (record.settings.unnamed && !record.running) {
    CO_ASSIGN(shown.trivial, co_await stored.call(store::did_nothing, record.id));
  }
  co_return done;
}

Reply<contract::Sandboxes> list_sandboxes(Call& call, const contract::SandboxQuery& request) {
  CO_ASSIGN(const Listing found, co_await list_for_caller(call, request));
  // A prompt is a part of the history, which neither `run` alone nor an operator may read.
  const bool tells_activity = request.activity && call.identity.has_scope("read");
  contract::Sandboxes listing{.next = found.next};
  listing.sandboxes.reserve(found.records.size());
  for (const Record& record : found.records) {
    contract::Sandbox& shown = listing.sandboxes.emplace_back(view(record));
    if (record.owner != call.owner) shown.caller = record.owner;
    if (record.owner == call.owner && tells_activity)
      CO_TRY(co_await add_activity(call, record, shown));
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
  CO_TRY(co_await remove_for_caller(call, entry, request.force));
  co_return nothing;
}

Reply<contract::Sandbox> set_deadline(Call& call, const contract::Lifetime& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await move_deadline(call, entry, request.lifetime_ms));
  co_return view(entry->record());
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
          serve(routes::set_deadline, set_deadline),
          serve(routes::stop_sandbox, stop),
          serve(routes::allow, allow),
          serve(routes::hold_unlisted, hold_unlisted),
          serve(routes::publish, publish)};
}

}  // namespace paddock::api
