#include "e2b/hosts.h"
#include "e2b/routes.h"

namespace paddock::e2b {
namespace {

contract::Operation for_scope_run(contract::Operation operation) {
  operation.scopes = "run";
  return operation;
}

RawReply create_sandbox(Call& call) {
  CO_TRY(co_await read_json(call));
  CreateRequest wanted{.project = "/usr/share"};
  wanted.settings.copy = true;
  wanted.settings.broad = true;
  wanted.settings.home = "/home/user";
  CO_ASSIGN(const auto entry, co_await call.lifecycle.factory.create_for(call.owner, wanted));
  const RunRequest run{.arguments = {"sleep", "infinity"},
                       .environment = {{"PATH", "/usr/local/bin:/usr/bin:/bin"}},
                       .by = call.actor};
  CO_TRY(co_await call.lifecycle.starter.start(entry, run, plan::Secrets()));
  const Record& record = entry->record();
  co_return api::json_response(
      {{"sandboxID", record.id},
       {"domain", domain_for(call.facilities.config, record, call.identity, true)},
       {"envdVersion", envd_version},
       {"envdAccessToken", token_for(record, call.identity, TokenKind::Access)},
       {"trafficAccessToken", token_for(record, call.identity, TokenKind::Traffic)}},
      201);
}

RawReply kill_sandbox(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await call.lifecycle.supervisor.remove(entry, true));
  co_return http::Response{.status = 204};
}

RawReply report_health(Call& /*call*/) {
  co_return http::Response{.status = 204};
}

}  // namespace

Routes sandbox_routes() {
  return {{control_plane, "POST", "/v2/sandboxes", for_scope_run(routes::create_sandbox),
           create_sandbox},
          {control_plane, "DELETE", "/sandboxes/{id}", for_scope_run(routes::remove_sandbox),
           kill_sandbox},
          {envd_port, "GET", "/health", routes::get_status, report_health}};
}

}  // namespace paddock::e2b
