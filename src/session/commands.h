#pragma once

#include <csignal>
#include <map>
#include <memory>

#include "session/init_channel.h"
#include "session/output_recorder.h"
#include "session/process.h"

namespace paddock::session {

inline constexpr int exit_own_failure = 125;
inline constexpr int exit_killed = 128 + SIGKILL;
// The daemon's own commands are numbered apart, so none is taken for one on record.
inline constexpr std::int64_t unannounced_ids = 1'000'000'000;

struct Ending {
  int exit_code = 0;
  std::string reason;     // as on the timeline's jail.ended
  std::int64_t time = 0;  // if init has told it
};

// All of it, without secrets: the sandbox's record has only the latest, and goes with the sandbox.
Strings command_for_event(const Strings& arguments, const egress::SecretSet* secrets);

// The commands that run in one jail. The first is the main one, with which the jail ends.
class Commands {
 public:
  struct Terms {
    std::int64_t output_limit = INT64_MAX;  // of each command
    bool main_has_owner = false;
    std::function<void()> flooded;    // a command's output has reached that limit
    std::function<void()> abandoned;  // the main command's owner has gone
    // For one with an id from take_id(). Init holds its output until the last argument is called.
    std::function<void(std::shared_ptr<Process>, const Ending&, std::function<void()>)> ended;
  };

  // Takes on the commands that are running already. `recorder` is null if output is not recorded.
  Commands(Loop& loop, InitChannel& init, OutputRecorder* recorder, Terms terms);

  // For a command that is announced on the timeline before it is started.
  std::int64_t take_id() { return ++last_id_; }
  // No later id is this one or a lower one.
  void pass_id(std::int64_t id) { last_id_ = std::max(last_id_, id); }
  // The output of one that moves files is not `recorded`.
  std::shared_ptr<Process> start(jail::Command command, bool recorded = true);
  std::shared_ptr<Process> find(std::int64_t id) const;
  // Relays init's messages until the main command has ended, or init is gone.
  Task<Ending> run();
  // After that: takes the output that is left, and ends the views of all but the main command.
  void close();

  // Whether a command other than the main one is running.
  bool has_others() const;
  // Whether a command with a terminal has somebody attached.
  bool is_at_a_terminal() const;
  std::uint64_t traffic() const;
  // Both reach every command's viewers.
  void notify(const std::string& notice);
  void set_attention(std::string attention);

 private:
  std::shared_ptr<Process> add(std::int64_t id);
  std::optional<Ending> take(jail::Message& message);
  void end(Process& process, const Ending& ending, const std::function<void()>& then);
  void finish(Process& process, const Ending& ending);
  void kill(std::int64_t id);

  Loop& loop_;
  InitChannel& init_;
  OutputRecorder* recorder_;
  Terms terms_;
  std::map<std::int64_t, std::shared_ptr<Process>> processes_;
  std::int64_t unannounced_ = 0;  // how many of their ids are used
  std::int64_t last_id_ = 0;
  std::string attention_;
  bool closed_ = false;
};

}  // namespace paddock::session
