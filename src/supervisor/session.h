#pragma once

#include <map>
#include <memory>

#include "jail/connection.h"
#include "supervisor/process.h"
#include "supervisor/secrets.h"
#include "supervisor/services.h"

namespace paddock::supervisor {

struct Pipeline;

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
    std::string reason;  // "exited", "stopped", "time", "abandoned", "failed" or "lost"
  };

  // Begins to serve the jail's network.
  Session(const Services& services, Parts parts);
  Session(const Session&) = delete;
  ~Session();

  const Sandbox& sandbox() const { return sandbox_; }
  const JailFacts& facts() const { return facts_; }

  // Relays init's messages until the main command has ended and the network is closed. Init keeps
  // the exit status until release().
  Task<Ending> run();
  Task<> release();
  // Tells the main command's viewers how it ended.
  void announce(const Ending& ending, std::int64_t turns);
  Task<> wait_until_announced();

  // The first command is the main one.
  std::shared_ptr<Process> start(jail::Command command);
  std::shared_ptr<Process> process(std::int64_t id) const;

  // Sends every process SIGTERM, and after `grace` SIGKILL.
  void stop(const std::string& reason, Duration grace);

  void set_profile(policy::Profile profile);
  egress::Vault& vault();

 private:
  std::shared_ptr<Process> add_process(std::int64_t id);
  std::optional<Ending> take(jail::Message& message);
  static Task<> kill_later(std::shared_ptr<Session> self, Duration grace);

  const Services& services_;
  Sandbox sandbox_;
  JailFacts facts_;
  std::unique_ptr<jail::Connection> connection_;
  std::shared_ptr<Pipeline> pipeline_;
  std::map<std::int64_t, std::shared_ptr<Process>> processes_;
  std::int64_t last_id_ = 0;
  bool ended_ = false;
  bool announced_ = false;
  Signal announcement_;
};

}  // namespace paddock::supervisor
