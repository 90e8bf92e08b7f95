#pragma once

#include <map>

#include "base/json.h"
#include "policy/credential.h"
#include "policy/tools.h"

// The integrations that a jail reaches by the names of their methods, and never by their hosts.

namespace paddock::policy {

// What tool rules and the timeline call the server of all methods.
inline constexpr const char* services_server = "services";

struct ServiceMethod {
  std::string description;
  std::string verb;
  std::string path;   // after the service's own, with "{name}" for an argument
  JsonObject schema;  // of all its arguments together
  StringMap places;   // argument -> "path", "query", "body", or "whole" for the body itself
  bool operator==(const ServiceMethod&) const = default;
};

struct Service {
  std::string url;
  std::string scheme = "Bearer";  // before the secret in an Authorization header
  std::string basic_user;         // or else the secret is this user's password
  StringMap headers;
  std::map<std::string, ServiceMethod> methods;
  bool operator==(const Service&) const = default;
};

struct Integrations {
  std::map<std::string, Service> services;
  Strings allow;  // globs of "SERVICE.METHOD"
  Strings ask;
  Strings deny;
  bool operator==(const Integrations&) const = default;

  // Deny beats ask beats allow, and what none names is denied.
  ToolDecision decide(const std::string& name) const;
  // Those that are not denied, by "SERVICE.METHOD".
  std::map<std::string, const ServiceMethod*> permitted() const;
};

std::string credential_of_service(const std::string& service);
void read_integrations(TomlTable& table, Integrations& integrations,
                       std::map<std::string, Credential>& credentials);

// What a call sends: a target on the service's host, and JSON or no body.
struct ServiceRequest {
  std::string target;
  std::optional<std::string> body;
};
// Fails unless the arguments are what the method takes. None can change the rest of the target.
Result<ServiceRequest> request_for(const Service& service, const ServiceMethod& method,
                                   const Json& arguments);

}  // namespace paddock::policy
