#include <unistd.h>

#include "api/call.h"
#include "api/views.h"
#include "base/files.h"
#include "config/daemon_config.h"
#include "generated/version.h"
#include "operations/amendments.h"

namespace paddock::api {
namespace {

using boost::json::kind;
using Fields = std::vector<Call::Field>;

JsonObject view_with_profile(const store::SandboxRecord& record) {
  JsonObject json = view(record);
  json["profile"] = record.layers;
  return json;
}

Reply status(Call& call) {
  JsonObject pool;
  for (const auto& [profile, size] : call.facilities.config.pool) {
    if (call.facilities.config.granted(call.owner, profile))
      pool[profile] = call.lifecycle.pool.ready(call.owner, profile);
  }
  co_return json_response(JsonObject{{"version", version},
                                     {"pid", getpid()},
                                     {"pool", std::move(pool)},
                                     {"descriptors", list_folder("/proc/self/fd").size()}});
}

Reply create_sandbox(Call& call) {
  const Fields fields{{"name", kind::string},         {"project", kind::string},
                      {"home", kind::string},         {"profile", kind::array, kind::object},
                      {"profile_files", kind::array}, {"remove_on_exit", kind::bool_},
                      {"broad", kind::bool_},         {"copy", kind::bool_},
                      {"profile_name", kind::string}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  const CreateRequest request = create_request_of(body);
  if (!call.may_touch(request.name)) {
    co_return fail(Fault::Denied, "the token {} needs a name that fits {}", call.actor,
                   join(call.identity.sandboxes, " or "));
  }
  CO_ASSIGN(const auto entry, co_await call.lifecycle.factory.create_for(call.owner, request));
  co_return json_response(view_with_profile(entry->record()), 201);
}

Reply list_sandboxes(Call& call) {
  CO_ASSIGN(auto records, co_await call.facilities.store.call(store::list_sandboxes, call.owner));
  std::erase_if(records, [&](const auto& record) { return !call.may_touch(record.name); });
  co_return json_response(list_view("sandboxes", records));
}

Reply show_sandbox(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  co_return json_response(view_with_profile(record));
}

Reply remove_sandbox(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const std::int64_t force, call.number("force", 0));
  CO_TRY(co_await call.lifecycle.supervisor.remove(entry, force != 0));
  co_return empty_response();
}

Reply stop(Call& call) {
  const Fields fields{{"grace_ms", kind::int64}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  const Duration grace =
      std::clamp<Duration>(Duration(number_of(body, "grace_ms", 5000)), 0ms, 24h);
  CO_TRY(co_await call.lifecycle.supervisor.stop(entry, grace));
  co_return empty_response();
}

Reply allow(Call& call) {
  const Fields fields{{"rules", kind::array}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  const Strings rules = strings_of(body, "rules");
  CO_ASSIGN(const Strings notices, co_await operations::allow(call.facilities, entry, rules));
  co_return json_response(JsonObject{{"notices", to_json(notices)}});
}

Reply publish(Call& call) {
  const Fields fields{{"port", kind::string}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await operations::publish(call.facilities, entry, text_of(body, "port")));
  co_return empty_response();
}

}  // namespace

CreateRequest create_request_of(const Json& body) {
  return {.name = text_of(body, "name"),
          .project = text_of(body, "project"),
          .layers = array_of(body, "profile"),
          .settings = {.home = text_of(body, "home"),
                       .profile_files = strings_of(body, "profile_files"),
                       .remove_on_exit = flag_of(body, "remove_on_exit"),
                       .broad = flag_of(body, "broad"),
                       .copy = flag_of(body, "copy"),
                       .profile_name = text_of(body, "profile_name")}};
}

std::vector<Route> sandbox_routes() {
  return {{"GET", "/v1/status", status},
          {"POST", "/v1/sandboxes", create_sandbox},
          {"GET", "/v1/sandboxes", list_sandboxes},
          {"GET", "/v1/sandboxes/*", show_sandbox},
          {"DELETE", "/v1/sandboxes/*", remove_sandbox},
          {"POST", "/v1/sandboxes/*/stop", stop},
          {"POST", "/v1/sandboxes/*/allow", allow},
          {"POST", "/v1/sandboxes/*/publish", publish}};
}

}  // namespace paddock::api
