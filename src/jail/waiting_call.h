#pragma once

#include <linux/seccomp.h>

#include <cstdint>
#include <optional>

#include "jail/caller.h"

namespace paddock::jail {

// A system call that a filter has handed to init, and whose thread waits for the answer.
class WaitingCall {
 public:
  // Nothing if a signal has withdrawn the call. This does not wait once the listener has polled.
  static std::optional<WaitingCall> receive(const Fd& listener);

  int number() const { return call_.data.nr; }
  std::uint64_t argument(size_t index) const { return call_.data.args[index]; }
  Caller caller() const { return Caller(static_cast<pid_t>(call_.pid)); }
  bool still_waits() const;

  // Gives the caller a descriptor of the file, and returns its number there.
  Result<int> hand_over(Fd file, bool close_on_exec) const;
  // What the call returns, or its errno.
  void answer(const Result<int>& outcome) const;
  // The kernel reads the caller's memory anew, so this is for calls that are harmless whatever it
  // holds by then.
  void leave_to_the_kernel() const;

 private:
  explicit WaitingCall(int listener) : listener_(listener) {}

  int listener_;
  seccomp_notif call_{};
};

// What a call fails with.
inline Error call_error(int code) {
  return error_from_code(code, "the call failed");
}

}  // namespace paddock::jail
