#pragma once

#include <memory>
#include <set>

#include "egress/known_secrets.h"
#include "plan/secrets.h"
#include "policy/gate.h"
#include "sandbox/facilities.h"
#include "secrets/stand_ins.h"
#include "session/journal.h"
#include "session/oversight.h"
#include "session/witness.h"
#include "store/timeline.h"

namespace paddock::pipeline {
struct Pipeline;
}

namespace paddock::egress {
class Judge;
}

namespace paddock::session {

class TurnCheckpoints;

// A sandbox while it has a jail. It joins the parts that serve the jail, and ends them in order.
class Session : public std::enable_shared_from_this<Session> {
 public:
  struct Parts {
    policy::Profile profile;
    egress::Vault vault;
    egress::KnownSecrets known;
    Strings names;
    std::unique_ptr<jail::Connection> connection;
  };

  // Begins to serve the jail's network.
  Session(const Facilities& facilities, std::shared_ptr<StoredSandbox> stored, Parts parts);
  Session(const Session&) = delete;
  ~Session();

  const Facilities& facilities() const { return facilities_; }
  // It follows each change, so a worker needs a copy.
  const Sandbox& sandbox() const { return *sandbox_; }
  InitChannel& init() { return init_; }
  Freezer& freezer() { return freezer_; }
  Commands& commands() { return commands_; }
  const Commands& commands() const { return commands_; }
  Journal& journal() { return journal_; }
  Oversight& oversight() { return oversight_; }
  Witness& witness() { return witness_; }
  policy::Gate& gate();
  // These four are there until announce().
  std::shared_ptr<egress::Vault> vault() const;
  std::shared_ptr<const egress::SecretSet> secrets() const;  // null if there are none
  egress::Judge& judge();
  void take_keys(const std::vector<secrets::FoundKey>& keys);
  // Answers for paddock.internal/mcp/, behind the gate.
  void serve_mcp(std::shared_ptr<http::Handler> servers);

  // Ends when the main command has, and every watcher has finished. Init keeps the exit status
  // until release().
  Task<Ending> run();
  Task<> release();
  // Gives the main command's viewers its exit frame, in which `summary` has the turns and their
  // cost.
  void announce(const Ending& ending, contract::Exit summary);
  Task<> wait_until_announced();

  // Starts another command, on the timeline. Returns once it runs.
  Task<Result<std::shared_ptr<Process>>> exec(RunRequest request);
  // Sends every process SIGTERM, and after `grace` SIGKILL.
  void stop(const std::string& reason, Duration grace);

  // For watchers: tasks that run beside the jail, and take a last look when it has ended.
  void add_watcher(Task<> watcher);
  // run() does not return until this is destroyed.
  Cleanup postpone_end();
  Cancellation& ending() { return ending_; }
  // Sleeps, and says whether the jail is still running.
  Task<bool> pause_for(Duration duration);
  // Tells the viewers, and puts an event on the timeline.
  void report(std::string notice, events::Entry event);
  // Reports a limit, once. With `fatal`, also ends the jail.
  void hit_limit(const std::string& limit, const std::string& value, const std::string& what,
                 bool fatal);

  // Ends once the watch on the project has dealt with all that was written before the call.
  std::function<Task<>()> catch_up_on_files;

  Strings runnables;                      // changed files that the host's tools would run
  std::vector<contract::Sample> samples;  // of the jail's use of resources, oldest first

 private:
  Commands::Terms terms_of_commands();
  Task<> open_journal();
  void record_end(std::shared_ptr<Process> process, const Ending& ending,
                  std::function<void()> then);
  void report_redaction();

  static Task<> kill_later(std::shared_ptr<Session> self, Duration grace);
  void on_too_many_refusals();
  Task<> freeze_quietly(std::string why);

  const Facilities& facilities_;
  std::shared_ptr<StoredSandbox> stored_;
  std::shared_ptr<const Sandbox> sandbox_;
  InitChannel init_;
  Freezer freezer_;
  std::unique_ptr<OutputRecorder> recorder_;  // null if output is not recorded
  Commands commands_;
  Journal journal_;
  std::shared_ptr<approvals::Gate> gate_;
  Oversight oversight_;
  Witness witness_;
  std::shared_ptr<TurnCheckpoints> checkpoints_;
  std::shared_ptr<pipeline::Pipeline> pipeline_;
  std::set<std::string> limits_hit_;
  size_t watchers_ = 0;
  Cancellation ending_;
  bool announced_ = false;
  Signal changed_;
};

}  // namespace paddock::session
