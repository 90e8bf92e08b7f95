// How sandboxes get, and lose, the companions that run their local MCP servers.

#include "supervisor/mcp_servers.h"
#include "supervisor/supervisor.h"

namespace paddock::supervisor {

// Whatever else ran there would have the server's rights, with no gate before them.
Status Supervisor::check_not_companion(const Record& record) {
  if (Settings::decode(record.settings).serves.empty()) return done;
  return fail(Fault::Denied, "{} runs an MCP server and nothing else; it starts when it is called",
              record.name);
}

Result<std::shared_ptr<Session>> Supervisor::session_of(const Record& record) const {
  TRY(check_not_companion(record));
  return any_session_of(record);
}

void Supervisor::serve_mcp(Session& session) {
  if (session.sandbox().profile.mcp.servers.empty()) return;
  McpServers::Hooks hooks{std::bind_front(&Supervisor::start_any, this),
                          std::bind_front(&Supervisor::stop, this)};
  const auto servers = std::make_shared<McpServers>(session, std::move(hooks));
  servers_[session.sandbox().record.id] = servers;
  session.serve_mcp(servers);
  session.add_watcher(McpServers::see_out(servers));
}

void Supervisor::keep_for_servers(const std::string& id, const Secrets& secrets, bool replace) {
  const auto found = servers_.find(id);
  if (found == servers_.end()) return;
  if (const auto servers = found->second.lock()) servers->keep(secrets, replace);
}

Task<Status> Supervisor::remove_companions(Record record) {
  if (!Settings::decode(record.settings).serves.empty()) co_return done;
  // Only a service's profile can have lost a server, and listing every sandbox has its cost.
  const auto sandbox = Sandbox::from(record);
  if (sandbox && !sandbox->in_service() && sandbox->profile.mcp.servers.empty()) co_return done;
  CO_ASSIGN(const auto records, co_await services_.store.call(store::list_sandboxes, record.owner));
  for (const Record& other : records) {
    if (Settings::decode(other.settings).serves == record.id) CO_TRY(co_await remove(other, true));
  }
  co_return done;
}

}  // namespace paddock::supervisor
