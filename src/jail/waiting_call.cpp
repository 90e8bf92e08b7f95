#include "jail/waiting_call.h"

#include <fcntl.h>
#include <sys/ioctl.h>

namespace paddock::jail {

std::optional<WaitingCall> WaitingCall::receive(const Fd& listener) {
  WaitingCall waiting(listener.get());
  if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &waiting.call_) != 0) return std::nullopt;
  return waiting;
}

bool WaitingCall::still_waits() const {
  return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_.id) == 0;
}

// Apart from the answer, so that init's copy is closed by then: a program that is open for writing
// cannot be run.
Result<int> WaitingCall::hand_over(Fd file, bool close_on_exec) const {
  const Fd own = std::move(file);
  const seccomp_notif_addfd request{.id = call_.id,
                                    .srcfd = static_cast<__u32>(own.get()),
                                    .newfd_flags = close_on_exec ? __u32{O_CLOEXEC} : 0};
  const int number = ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  if (number < 0) return call_error(errno);
  return number;
}

void WaitingCall::answer(const Result<int>& outcome) const {
  seccomp_notif_resp response{.id = call_.id};
  if (outcome) {
    response.val = *outcome;
  } else {
    response.error = outcome.error().code != 0 ? -outcome.error().code : -EIO;
  }
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void WaitingCall::leave_to_the_kernel() const {
  const seccomp_notif_resp response{.id = call_.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

}  // namespace paddock::jail
