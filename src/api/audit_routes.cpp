#include "api/call.h"
#include "audit/sinks.h"
#include "base/files.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/store.h"
#include "store/verify.h"

namespace paddock::api {
namespace {

using boost::json::kind;

// A personal daemon has one user, whose are also the timelines that old releases left ownerless.
Result<std::optional<std::string>> whose(const Call& call, const std::string& sandbox) {
  if (!call.may_touch(sandbox)) return fail(Fault::Denied, "this token does not reach that far");
  if (call.facilities.config.is_service()) return call.owner;
  return std::nullopt;
}

Reply key(Call& call) {
  const auto load = [&] { return store::AuditKey::of_folder(call.facilities.state.path()); };
  CO_ASSIGN(const auto found, co_await call.facilities.workers.run(load));
  co_return json_response(JsonObject{{"key", found.public_pem()}});
}

Reply head(Call& call) {
  CO_ASSIGN(const auto owner, whose(call, ""));
  CO_ASSIGN(const auto heads, co_await call.facilities.store.call(store::current_heads, owner));
  const auto sign = [&]() -> Result<http::Response> {
    ASSIGN(const auto signer, store::AuditKey::of_folder(call.facilities.state.path()));
    JsonArray lines;
    for (const store::Head& each : heads) {
      ASSIGN(JsonObject line, signer.sign(each, now_ms()));
      lines.push_back(std::move(line));
    }
    return json_response(JsonObject{{"heads", std::move(lines)}});
  };
  co_return co_await call.facilities.workers.run(sign);
}

Reply verify(Call& call) {
  const std::vector<Call::Field> fields{
      {"sandbox", kind::string}, {"heads", kind::array, kind::object}, {"key", kind::string}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  store::Verification wanted;
  wanted.sandbox = text_of(body, "sandbox");
  CO_ASSIGN(wanted.owner, whose(call, wanted.sandbox));
  const StateFolder& state = call.facilities.state;
  const std::string own_heads = audit::heads_path(call.facilities);
  const auto check = [&]() -> Result<http::Response> {
    const std::string pem = text_of(body, "key");
    ASSIGN(const auto signer, pem.empty() ? store::AuditKey::of_folder(state.path())
                                          : store::AuditKey::from_public(pem));
    if (exists(own_heads)) TRY(store::read_heads(own_heads, signer, wanted.heads));
    for (const Json& line : array_of(body, "heads")) wanted.heads.add(line, signer);
    ASSIGN(const JsonObject report, store::verify_timelines(state.database(), wanted));
    return json_response(report);
  };
  // This can take long, and the shared threads are needed to start jails.
  Workers thread(call.facilities.loop, 1);
  co_return co_await thread.run(check);
}

}  // namespace

std::vector<Route> audit_routes() {
  return {{"GET", "/v1/audit/key", key},
          {"GET", "/v1/audit/head", head},
          {"POST", "/v1/audit/verify", verify}};
}

}  // namespace paddock::api
