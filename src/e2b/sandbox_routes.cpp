#include "api/sandbox_life.h"
#include "e2b/creation.h"
#include "e2b/hosts.h"
#include "e2b/pausing.h"
#include "e2b/routes.h"

namespace paddock::e2b {
namespace {

// What lets the call's key into the sandbox.
http::Response admission_to(const Record& record, const Call& call, int status) {
  const bool is_public = !record.settings.terms.e2b.has_private_ports;
  return api::json_response(
      {{"sandboxID", record.id},
       {"templateID", record.settings.terms.asked_profile},
       {"domain", domain_for(call.facilities.config, record, call.identity, is_public)},
       {"envdVersion", envd_version},
       {"envdAccessToken", token_for(record, call.identity, TokenKind::Access)},
       {"trafficAccessToken", token_for(record, call.identity, TokenKind::Traffic)}},
      status);
}

RawReply create_sandbox(Call& call) {
  CO_ASSIGN(const auto entry, co_await create_from_template(call));
  co_return admission_to(entry->record(), call, 201);
}

struct Reconnection {
  std::int64_t timeout = usual_timeout_seconds;
  bool memory = true;

  contract::Fields fields() { return {FIELD(timeout), FIELD(memory)}; }
};

RawReply connect_sandbox(Call& call) {
  CO_ASSIGN(const auto request, co_await read_body<Reconnection>(call));
  CO_ASSIGN(const std::int64_t lifetime, lifetime_ms_of(request.timeout));
  CO_ASSIGN(const auto entry, co_await call.entry());
  // The SDKs go on with what they were given, and inside a sandbox only its id counts.
  if (call.parameters[0] != entry->record().id)
    co_return fail(Fault::Invalid, "connect by the sandbox's id, {}", entry->record().id);
  CO_TRY(supervisor::check_not_companion(entry->record()));
  CO_TRY(co_await keep_running(call, entry, lifetime, request.memory));
  co_return admission_to(entry->record(), call, 200);
}

struct NewTimeout {
  std::int64_t timeout = 0;

  contract::Fields fields() { return {FIELD(timeout).required()}; }
};

RawReply set_timeout(Call& call) {
  CO_ASSIGN(const auto request, co_await read_body<NewTimeout>(call));
  CO_ASSIGN(const std::int64_t lifetime, lifetime_ms_of(request.timeout));
  CO_ASSIGN(const auto entry, co_await call.entry());
  if (is_paused(entry->record()))
    co_return fail(Fault::Conflict, "a paused sandbox has no timeout; connect to it first");
  CO_TRY(co_await api::move_deadline(call, entry, lifetime));
  co_return http::Response{.status = 204};
}

struct PauseOptions {
  bool memory = true;

  contract::Fields fields() { return {FIELD(memory)}; }
};

RawReply pause_sandbox(Call& call) {
  CO_ASSIGN(const auto request, co_await read_body<PauseOptions>(call));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await pause(call, entry, request.memory));
  co_return http::Response{.status = 204};
}

RawReply kill_sandbox(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await api::remove_for_caller(call, entry, true));
  co_return http::Response{.status = 204};
}

RawReply report_health(Call& /*call*/) {
  co_return http::Response{.status = 204};
}

}  // namespace

Routes sandbox_routes() {
  return {
      {control_plane, "POST", "/v2/sandboxes", routes::create_sandbox, create_sandbox},
      {control_plane, "POST", "/v2/sandboxes/{id}/connect", routes::start_sandbox, connect_sandbox},
      {control_plane, "POST", "/sandboxes/{id}/timeout", routes::set_deadline, set_timeout},
      {control_plane, "POST", "/sandboxes/{id}/pause", routes::stop_sandbox, pause_sandbox},
      {control_plane, "DELETE", "/sandboxes/{id}", routes::remove_sandbox, kill_sandbox},
      {envd_port, "GET", "/health", routes::get_status, report_health}};
}

}  // namespace paddock::e2b
