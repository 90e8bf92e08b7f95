#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/log.h"
#include "jail/connection.h"
#include "policy/gate.h"
#include "store/timeline.h"
#include "supervisor/process.h"
#include "supervisor/secrets.h"
#include "supervisor/services.h"

namespace paddock::egress {
class Judge;
}

namespace paddock::supervisor {

struct Pipeline;
class Gate;
class OutputRecorder;
class TurnCheckpoints;

// A sandbox while it has a jail.
class Session : public std::enable_shared_from_this<Session> {
 public:
  struct Parts {
    Sandbox sandbox;
    JailFacts facts;
    egress::Vault vault;
    Strings names;
    std::unique_ptr<jail::Connection> connection;
  };
  struct Ending {
    int exit_code = 0;
    std::string reason;  // as on the timeline's jail.ended
  };

  // Begins to serve the jail's network.
  Session(const Services& services, Parts parts);
  Session(const Session&) = delete;
  ~Session();

  const Services& services() const { return services_; }
  const Sandbox& sandbox() const { return sandbox_; }
  JailFacts& facts() { return facts_; }
  const jail::Connection& jail() const { return *connection_; }

  // Relays init's messages until the main command has ended and every watcher has finished. Init
  // keeps the exit status until release().
  Task<Ending> run();
  Task<> release();
  // Gives the main command's viewers its exit frame, with these members besides.
  void announce(const Ending& ending, JsonObject summary);
  Task<> wait_until_announced();

  // The first command is the main one. The output of one that moves files is not `recorded`.
  std::shared_ptr<Process> start(jail::Command command, bool recorded = true);
  std::shared_ptr<Process> process(std::int64_t id) const;
  std::uint64_t traffic() const;
  // Whether a command other than the main one is running.
  bool has_other_commands() const;

  // Sends every process SIGTERM, and after `grace` SIGKILL.
  void stop(const std::string& reason, Duration grace);
  // For a moment of the daemon's own. Each call with true needs one with false.
  void set_frozen(bool frozen);
  // Until thaw(), across restarts of the daemon.
  Task<Status> freeze(std::string why);
  Task<Status> thaw(std::string by);

  void set_profile(policy::Profile profile);
  std::shared_ptr<egress::Vault> vault() const;
  egress::Judge& judge();
  policy::Gate& gate();
  // Answers for paddock.internal/mcp/, behind the gate. In mcp_servers.cpp.
  void serve_mcp(std::shared_ptr<http::Handler> servers);

  // For watchers: tasks that run beside the jail, and take a last look when it has ended.
  void add_watcher(Task<> watcher);
  Cancellation& ending() { return ending_; }
  // Sleeps, and says whether the jail is still running.
  Task<bool> pause_for(Duration duration);
  // Init's answer; once the jail has ended, the last usage.
  Task<jail::Message> ask(const std::string& type, JsonObject question);
  // Tells the viewers, and puts an event on the timeline.
  void report(std::string notice, std::string kind, JsonObject event);
  // Reports a limit, once. With `fatal`, also ends the jail.
  void hit_limit(const std::string& limit, const std::string& value, const std::string& what,
                 bool fatal);

  Strings runnables;  // changed files that the host's tools would run
  JsonArray samples;  // of the jail's use of resources, oldest first

 private:
  std::shared_ptr<Process> add_process(std::int64_t id);
  std::optional<Ending> take(jail::Message& message);
  Task<> run_watcher(Task<> watcher);
  Task<jail::Message> await_answer(std::int64_t question);
  static Task<> kill_later(std::shared_ptr<Session> self, Duration grace);
  // session_oversight.cpp
  void oversee();
  void on_too_many_refusals();
  void show_attention();
  Task<> freeze_quietly(std::string why);

  const Services& services_;
  Sandbox sandbox_;
  JailFacts facts_;
  std::unique_ptr<jail::Connection> connection_;
  std::shared_ptr<Gate> gate_;
  std::shared_ptr<TurnCheckpoints> checkpoints_;
  Cleanup watching_approvals_;
  std::string attention_;
  int freezes_ = 0;
  int thaws_ = 0;      // under way
  bool held_ = false;  // one of the freezes is that of freeze()
  std::shared_ptr<Pipeline> pipeline_;
  std::unique_ptr<OutputRecorder> recorder_;  // null if output is not recorded
  std::map<std::int64_t, std::shared_ptr<Process>> processes_;
  std::int64_t last_id_ = 0;
  std::map<std::int64_t, jail::Message> answers_;
  std::int64_t last_question_ = now_ms() * 1000;  // past those of any earlier daemon
  Json last_usage_;
  std::set<std::string> limits_hit_;
  size_t watchers_ = 0;
  Cancellation ending_;
  bool announced_ = false;
  Signal answered_;
  Signal changed_;
};

}  // namespace paddock::supervisor
