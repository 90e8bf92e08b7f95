#include "api/endpoints.h"
#include "api/operators.h"
#include "audit/sinks.h"
#include "base/files.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "store/store.h"
#include "store/verify.h"

namespace paddock::api {
namespace {

// A personal daemon has one user, whose are also the timelines that old releases left ownerless.
// An operator who names no sandbox gets everyone's.
Result<std::optional<std::string>> whose(const Call& call, const OwnedName& named) {
  if (!call.may_touch(name_seen_by(call, named.owner, named.name)))
    return fail(Fault::Denied, "this token does not reach that far");
  const bool of_all = call.identity.is_operator && named.name.empty();
  if (call.facilities.config.is_service() && !of_all) return named.owner;
  return std::nullopt;
}

Reply<contract::AuditKey> key(Call& call) {
  const auto load = [&] { return store::AuditKey::of_folder(call.facilities.state.path()); };
  CO_ASSIGN(const auto found, co_await call.facilities.workers.run(load));
  co_return contract::AuditKey{found.public_pem()};
}

Reply<contract::SignedHeads> head(Call& call) {
  CO_ASSIGN(const auto owner, whose(call, {call.owner, ""}));
  CO_ASSIGN(const auto heads, co_await call.facilities.store.call(store::current_heads, owner));
  const auto sign = [&]() -> Result<contract::SignedHeads> {
    ASSIGN(const auto signer, store::AuditKey::of_folder(call.facilities.state.path()));
    contract::SignedHeads lines;
    for (const store::Head& each : heads) {
      ASSIGN(JsonObject line, signer.sign(each, now_ms()));
      lines.heads.push_back(std::move(line));
    }
    return lines;
  };
  co_return co_await call.facilities.workers.run(sign);
}

Reply<contract::AuditReport> verify(Call& call, const contract::Verification& request) {
  store::Verification wanted;
  CO_ASSIGN(const OwnedName named, owned_name(call, request.sandbox));
  wanted.sandbox = named.name;
  CO_ASSIGN(wanted.owner, whose(call, named));
  if (named.owner != call.owner) {
    const auto found = co_await call.lifecycle.registry.find(named.owner, named.name);
    if (found) co_await record_operator(call, (*found)->record(), routes::verify_timelines);
  }
  const StateFolder& state = call.facilities.state;
  const std::string own_heads = audit::heads_path(call.facilities);
  const auto check = [&]() -> Result<contract::AuditReport> {
    const std::string& pem = request.key;
    ASSIGN(const auto signer, pem.empty() ? store::AuditKey::of_folder(state.path())
                                          : store::AuditKey::from_public(pem));
    if (exists(own_heads)) TRY(store::read_heads(own_heads, signer, wanted.heads));
    for (const JsonObject& line : request.heads) wanted.heads.add(line, signer);
    return store::verify_timelines(state.database(), wanted);
  };
  // This can take long, and the shared threads are needed to start jails.
  Workers thread(call.facilities.loop, 1);
  co_return co_await thread.run(check);
}

}  // namespace

Endpoints audit_routes() {
  return {serve(routes::get_audit_key, key), serve(routes::get_audit_heads, head),
          serve(routes::verify_timelines, verify)};
}

}  // namespace paddock::api
