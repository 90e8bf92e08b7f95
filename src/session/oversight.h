#pragma once

#include "approvals/approvals.h"
#include "sandbox/stored_sandbox.h"
#include "session/commands.h"
#include "session/freezer.h"

namespace paddock::approvals {
class Gate;
}

namespace paddock::session {

// What of a jail waits for a person: its approvals, which its viewers are shown, and a freeze that
// lasts until a thaw, across restarts of the daemon.
class Oversight {
 public:
  // Takes up the freeze that the sandbox is stored with.
  Oversight(approvals::Approvals& approvals, StoredSandbox& stored, approvals::Gate& gate,
            Freezer& freezer, Commands& commands);
  Oversight(const Oversight&) = delete;

  bool is_frozen() const { return held_.has_value(); }
  Status check_not_frozen() const;
  // Takes hold at once, and ends when the jail is still and that is stored.
  // The reason for a freeze that the jail's own caller may end. Any other takes its place.
  static constexpr const char* pause = "it is paused";

  Task<Status> freeze(std::string why);
  // Thaws a jail that is paused, and no other.
  Task<Status> resume(std::string by);
  // Lets go only when that is stored.
  Task<Status> thaw(std::string by);
  // For a jail that is to end, or has: a frozen one cannot even die. Its requests stay refused.
  void let_go();

  // Whether the user is at the prompt, deciding about unlisted hosts.
  void set_deciding(bool deciding);
  // The ports that its viewers are told they could publish.
  void set_listening(Strings ports);
  // Why model calls wait; empty if none does.
  void set_delay(std::string why);

 private:
  Task<Status> thaw_in_turn(std::string by);
  void take_hold(std::string why);
  void show();

  approvals::Approvals& approvals_;
  StoredSandbox& stored_;
  approvals::Gate& gate_;
  Freezer& freezer_;
  Commands& commands_;
  std::string why_;
  std::optional<Cleanup> held_;
  bool has_let_go_ = false;
  Mutex turn_;
  Strings listening_;
  std::string delay_;
  Cleanup watching_;
  Cleanup offering_;
};

}  // namespace paddock::session
