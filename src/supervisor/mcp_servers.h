#pragma once

#include <map>
#include <memory>

#include "mcp/bridge.h"
#include "supervisor/starter.h"

namespace paddock::supervisor {

// One jail's local MCP servers. Each runs in a companion: a sandbox of its own that only the daemon
// starts, whose jail ends with the agent's, and which is removed with the agent's sandbox.
class McpServers final : public http::Handler, public std::enable_shared_from_this<McpServers> {
 public:
  struct Means {
    Registry& registry;
    Factory& factory;
    Starter& starter;
    Supervisor& supervisor;
  };

  McpServers(session::Session& agent, Means means);

  Task<http::Response> handle(http::Request request) override;
  // Keeps those of the caller's variables that a server's credentials name.
  void keep(const plan::Secrets& secrets, bool replace);
  const plan::Secrets& variables() const { return secrets_; }
  // The watcher that ends the servers with the agent's jail.
  static Task<> see_out(std::shared_ptr<McpServers> self);

 private:
  Task<Result<std::shared_ptr<mcp::Stdio>>> start(std::string name);
  Task<Result<std::shared_ptr<mcp::Stdio>>> launch(std::string name);
  Task<Result<EntryPtr>> companion(std::string name);

  session::Session* agent_;  // null once its jail has ended
  const Facilities& facilities_;
  const Sandbox sandbox_;  // a copy, which workers may read
  Means means_;
  plan::Secrets secrets_;
  std::map<std::string, mcp::Bridge> bridges_;
  std::map<std::string, EntryPtr> companions_;
  size_t starting_ = 0;
  Signal started_;
};

}  // namespace paddock::supervisor
