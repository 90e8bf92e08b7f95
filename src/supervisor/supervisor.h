#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "supervisor/pool.h"
#include "supervisor/watchers.h"

namespace paddock::supervisor {

class McpServers;

// The life of sandboxes: creating, starting, stopping and removing them.
class Supervisor {
 public:
  using Record = store::SandboxRecord;

  explicit Supervisor(const Services& services) : services_(services), pool_(services) {}

  // Takes over the jails that an earlier daemon left running.
  Task<Status> adopt_all();
  bool has_jails() const { return !running_.empty() || !busy_.empty(); }
  size_t running_jails() const { return running_.size(); }
  Pool& pool() { return pool_; }

  Task<Result<Record>> create(std::string owner, CreateRequest request);
  // Both return once the command runs, and keep its output for a viewer if the request attaches.
  Task<Result<std::shared_ptr<Process>>> start(Record record, RunRequest request, Secrets secrets);
  Task<Result<std::shared_ptr<Process>>> exec(Record record, RunRequest request);
  Task<Status> stop(Record record, Duration grace);
  Task<Status> remove(Record record, bool force);

  // supervisor_lifetime.cpp
  // The sandbox's jail; a new one, if a service has stopped the last as idle.
  Task<Result<std::shared_ptr<Session>>> awake(Record record);
  // Deletes the sandboxes whose limits.ttl has passed, and goes on doing so.
  Task<> start_expiring();

  // Adds allow rules, which count at once in a running jail. Returns notices.
  Task<Result<Strings>> allow(Record record, Strings rules);
  Task<Status> publish(Record record, std::string port);
  Status resend_secrets(const Record& record, const Secrets& secrets);
  // Stops the credentials being sent, also by later jails, until they are rotated by name.
  Task<Status> revoke(Record record, Strings names);
  // Reads the credentials afresh; with no names, all that are not revoked. Returns notices.
  Task<Result<Strings>> rotate(Record record, Strings names, Secrets secrets);

  // `caps` has keys of a profile's [llm] table. They count at once, and for good.
  Task<Result<policy::Llm>> set_budget(Record record, JsonObject caps);
  Result<policy::Llm> budget_of(const Record& record) const;
  // After a reload: running jails get the budgets of their granted profiles.
  void refresh_budgets();

  // Keeps the sandbox from being started, changed or removed, until the result is destroyed.
  Result<Cleanup> claim(const Record& record);
  // Waits for other changes to end, and brings the record up to date.
  Task<Result<Cleanup>> claim_in_turn(Record& record);

  // Refuses a companion, whose files and input are for nobody but its server.
  Result<std::shared_ptr<Session>> session_of(const Record& record) const;
  // A command of a running jail, or of one that ended before its client had reconnected.
  std::shared_ptr<Process> find_process(const std::string& owner, const std::string& sandbox_id,
                                        std::int64_t id) const;

 private:
  Result<std::shared_ptr<Session>> any_session_of(const Record& record) const;
  static Status check_not_companion(const Record& record);
  Task<Status> note_revoked(const Record& record, const Strings& names, bool revoked);

  std::string init_socket(const Record& record) const;
  Task<Result<std::shared_ptr<Process>>> start_any(Record record, RunRequest request,
                                                   Secrets secrets);
  void serve_mcp(Session& session);
  void keep_for_servers(const std::string& id, const Secrets& secrets, bool replace);
  Task<Status> remove_companions(Record record);
  Task<Result<std::shared_ptr<Process>>> launch(Record record, RunRequest request, Secrets secrets);
  Task<Status> apply_grants(Record& record);
  Task<Status> adopt(Record record);
  Task<Status> bury(Sandbox sandbox, JailFacts facts);
  std::shared_ptr<Session> open_session(Session::Parts parts,
                                        std::shared_ptr<workspace::Guard> guard);
  Task<> see_through(std::shared_ptr<Session> session);
  Task<Status> erase(Record record);
  Task<Status> furnish(Record& record);
  Task<Status> set_asleep(Record record, JailFacts facts, bool asleep);
  Task<Result<Duration>> expire();
  Task<> keep_expiring(Duration pause);
  void begin_ttl(const Record& record);

  const Services& services_;
  Pool pool_;
  std::map<std::string, std::shared_ptr<Session>> running_;  // by sandbox id
  std::map<std::string, std::shared_ptr<Session>> awaited_;
  std::map<std::string, std::weak_ptr<McpServers>> servers_;  // by the id of the agent's sandbox
  StringMap busy_;      // id -> owner, of those being started, changed or removed
  StringMap stranded_;  // id -> why its jail could not be taken over
  bool told_of_defaults_ = false;
  Signal ttl_begun_;
  bool has_new_ttl_ = false;
};

}  // namespace paddock::supervisor
