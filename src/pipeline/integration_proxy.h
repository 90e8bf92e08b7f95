#pragma once

#include "egress/judge.h"
#include "egress/vault.h"

namespace paddock::pipeline {

// Calls the profile's services for a jail: at /services, and as the MCP server "services".
class IntegrationProxy {
 public:
  // `credentials` is the stage that puts secrets in, and sends.
  IntegrationProxy(egress::Judge& judge, policy::Gate& gate, egress::Vault& vault,
                   http::Handler& credentials)
      : judge_(judge), gate_(gate), vault_(vault), credentials_(credentials) {}

  Task<http::Response> serve(http::Request request);
  // The MCP gate has judged the message already.
  Task<http::Response> serve_mcp(http::Request request);

 private:
  Result<http::Request> prepare(const std::string& name, const Json& arguments) const;
  Task<http::Response> send(std::string name, http::Request request);
  Task<Result<http::Response>> call(std::string name, http::Request& request);
  JsonArray tools() const;

  egress::Judge& judge_;
  policy::Gate& gate_;
  egress::Vault& vault_;
  http::Handler& credentials_;
};

}  // namespace paddock::pipeline
