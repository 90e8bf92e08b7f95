#pragma once

#include <map>
#include <memory>

#include "mcp/bridge.h"
#include "supervisor/session.h"

namespace paddock::supervisor {

// One jail's local MCP servers. Each runs in a companion: a sandbox of its own that only the daemon
// starts, whose jail ends with the agent's, and which is removed with the agent's sandbox.
class McpServers final : public http::Handler, public std::enable_shared_from_this<McpServers> {
 public:
  struct Hooks {
    std::function<Task<Result<std::shared_ptr<Process>>>(store::SandboxRecord, RunRequest, Secrets)>
        start;
    std::function<Task<Status>(store::SandboxRecord, Duration)> stop;
  };

  McpServers(Session& agent, Hooks hooks);

  Task<http::Response> handle(http::Request request) override;
  // Keeps those of the caller's variables that a server's credentials name.
  void keep(const Secrets& secrets, bool replace);
  // The watcher that ends the servers with the agent's jail.
  static Task<> see_out(std::shared_ptr<McpServers> self);

 private:
  Task<Result<std::shared_ptr<mcp::Stdio>>> start(std::string name);
  Task<Result<std::shared_ptr<mcp::Stdio>>> launch(std::string name);
  Task<Result<store::SandboxRecord>> companion(std::string name);

  Session* agent_;  // null once its jail has ended
  const Services& services_;
  Sandbox sandbox_;
  std::string caller_path_;
  Hooks hooks_;
  Secrets secrets_;
  std::map<std::string, mcp::Bridge> bridges_;
  std::map<std::string, store::SandboxRecord> companions_;
  size_t starting_ = 0;
  Signal started_;
};

}  // namespace paddock::supervisor
