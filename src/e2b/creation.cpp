#include "e2b/creation.h"

#include "api/sandbox_life.h"
#include "base/crypto.h"
#include "e2b/pausing.h"

namespace paddock::e2b {
namespace {

struct NetworkOptions {
  bool is_public = true;
  Strings allow;
  Strings deny;
  JsonObject others;

  contract::Fields fields() {
    return {FIELD(is_public).called("allowPublicTraffic"), FIELD(allow).called("allowOut"),
            FIELD(deny).called("denyOut"), FIELD(others).spread()};
  }
};

struct AutoResume {
  bool enabled = false;

  contract::Fields fields() { return {FIELD(enabled)}; }
};

struct CreationOptions {
  std::string profile = "base";
  StringMap metadata;
  StringMap variables;
  std::int64_t timeout = usual_timeout_seconds;
  std::optional<bool> allow_internet_access;
  NetworkOptions network;
  bool pauses = false;
  bool keeps_memory = true;
  AutoResume resume;
  JsonObject others;

  contract::Fields fields() {
    return {FIELD(profile).called("templateID"), FIELD(metadata),
            FIELD(variables).called("envVars"),  FIELD(timeout),
            FIELD(allow_internet_access),        FIELD(network),
            FIELD(pauses).called("autoPause"),   FIELD(keeps_memory).called("autoPauseMemory"),
            FIELD(resume).called("autoResume"),  FIELD(others).spread()};
  }
};

std::string_view remedy_for(std::string_view option) {
  if (option == "mcp") return "name MCP servers in the template's profile";
  if (option == "iam" || option == "rules") return "name credentials in the template's profile";
  if (option == "egressProxy") return "set daemon.proxy";
  return "";
}

Status refuse_others(const JsonObject& options, std::string_view prefix) {
  for (const auto& option : options) {
    const Json& value = option.value();
    // An empty "mcp" still asks for the gateway.
    const bool is_empty = value == Json(JsonArray()) || value == Json(JsonObject());
    if (value.is_null() || (is_empty && option.key() != "mcp")) continue;
    return unsupported(fmt::format("the option {}{}", prefix, shorten(option.key(), 64)),
                       remedy_for(option.key()));
  }
  return done;
}

// An SDK names no sandbox, so one is made up that the key reaches.
std::string name_within_reach(const api::Identity& key) {
  const std::string unique = hex(random_bytes(6));
  for (std::string glob : key.sandboxes) {
    const size_t star = glob.find('*');
    if (star == std::string::npos || contains(glob, "/")) continue;
    return replace_all(glob.insert(star, unique), "*", "");
  }
  return key.sandboxes.empty() ? "e2b-" + unique : key.sandboxes.front();
}

Result<contract::Creation> creation_of(const CreationOptions& options, const api::Identity& key) {
  TRY(refuse_others(options.others, ""));
  TRY(refuse_others(options.network.others, "network."));
  if (!options.network.allow.empty())
    return unsupported("the option network.allowOut", "allow hosts in the template's profile");
  contract::Creation creation;
  creation.name = name_within_reach(key);
  creation.profile_name = options.profile;
  creation.start = true;
  creation.labels = options.metadata;
  creation.env = options.variables;
  ASSIGN(creation.lifetime_ms, lifetime_ms_of(options.timeout));
  creation.on_deadline = options.pauses ? "stop" : "remove";
  creation.narrow.deny = options.network.deny;
  const bool denies_all = std::erase(creation.narrow.deny, "0.0.0.0/0") > 0;
  creation.narrow.no_network = denies_all || options.allow_internet_access == false;
  return creation;
}

Status check_has_network(const Record& record) {
  ASSIGN(const Sandbox sandbox, Sandbox::from(record));
  const policy::Network& network = sandbox.profile.network;
  if (!network.allow.empty() || !network.ask.empty() || network.unlisted != "deny") return done;
  return unsupported("allowInternetAccess with a template that allows no host",
                     "name a template whose profile has network.allow");
}

}  // namespace

Reply<supervisor::EntryPtr> create_from_template(Call& call) {
  CO_ASSIGN(const auto options, co_await read_body<CreationOptions>(call));
  if (call.request.headers.has("idempotency-key"))
    co_return unsupported("the option idempotencyKey", "look for the sandbox by its metadata");
  CO_ASSIGN(const contract::Creation creation, creation_of(options, call.identity));
  const store::E2bTerms terms{.deadline_freezes = options.pauses && options.keeps_memory,
                              .resumes_on_demand = options.resume.enabled,
                              .has_private_ports = !options.network.is_public};
  CO_ASSIGN(supervisor::EntryPtr entry, co_await api::create_for_caller(call, creation, terms));
  if (options.allow_internet_access != true || creation.narrow.no_network) co_return entry;
  const Status connected = check_has_network(entry->record());
  if (connected) co_return entry;
  CO_TRY(co_await call.lifecycle.supervisor.remove(entry, true));
  co_return connected.error();
}

}  // namespace paddock::e2b
