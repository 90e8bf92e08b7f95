#include "api/scopes.h"

#include <algorithm>
#include <array>

namespace paddock::api {
namespace {

struct Entry {
  std::string_view method;
  std::string_view path;
  std::string_view scopes;
  bool all_sandboxes = false;
};

constexpr auto entries = std::to_array<Entry>({
    {"GET", "/v1/status", "read run approve"},
    {"GET", "/v1/openapi.json", "read run approve"},
    {"GET", "/v1/sandboxes", "read run"},
    {"GET", "/v1/events", "read"},
    {"GET", "/v1/snapshots", "read", true},
    {"GET", "/v1/search", "read", true},
    {"GET", "/v1/usage", "read", true},
    {"GET", "/v1/audit/key", "read"},
    {"GET", "/v1/audit/head", "read", true},
    {"POST", "/v1/audit/verify", "read", true},
    {"GET", "/v1/approvals", "read approve"},
    {"GET", "/v1/answers", "read approve"},
    {"POST", "/v1/approvals/*/approve", "approve"},
    {"POST", "/v1/approvals/*/deny", "approve"},
    {"DELETE", "/v1/answers/*", "approve"},
    {"GET", "/v1/sandboxes/*", "read run"},
    {"POST", "/v1/sandboxes/*/freeze", "run approve"},
    {"POST", "/v1/sandboxes/*/thaw", "approve"},
    {"POST", "/v1/sandboxes/*/start", "run"},
    {"POST", "/v1/sandboxes/*/exec", "run"},
    {"POST", "/v1/sandboxes/*/stop", "run"},
    {"PUT", "/v1/sandboxes/*/secrets", "run"},
    {"GET", "/v1/sandboxes/*/processes/*/output", "read run"},
});

// Whatever their method, these work through commands in the jail.
constexpr std::array<std::string_view, 3> running{"/v1/sandboxes/*/processes/",
                                                  "/v1/sandboxes/*/files", "/v1/sandboxes/*/mcp"};

}  // namespace

Need need_of(std::string_view method, std::string_view path, bool in_service) {
  for (const Entry& entry : entries) {
    if (entry.method == method && entry.path == path)
      return {split(entry.scopes, " "), entry.all_sandboxes};
  }
  // A profile that is posted to a personal daemon can name the host's files and programs.
  if ((method == "POST" && path == "/v1/sandboxes") ||
      (method == "DELETE" && path == "/v1/sandboxes/*")) {
    return {{in_service ? "run" : "admin"}};
  }
  if (!path.starts_with("/v1/sandboxes/*/")) return {{"admin"}, true};
  if (std::ranges::any_of(running, [&](auto start) { return path.starts_with(start); }))
    return {{"run"}};
  return {{method == "GET" ? "read" : "admin"}};
}

Status check_need(const Identity& identity, const Need& need) {
  if (std::ranges::none_of(need.scopes, [&](const auto& one) { return identity.has_scope(one); })) {
    return fail(Fault::Denied, "this needs the scope {}, which the token {} lacks",
                join(need.scopes, " or "), identity.actor);
  }
  if (need.all_sandboxes && !identity.may_touch("")) {
    return fail(Fault::Denied, "this covers all sandboxes, and the token {} reaches only {}",
                identity.actor, join(identity.sandboxes, ", "));
  }
  return done;
}

}  // namespace paddock::api
