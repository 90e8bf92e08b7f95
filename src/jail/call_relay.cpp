#include "jail/call_relay.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "jail/opens.h"
#include "jail/renames.h"
#include "jail/setgid_folders.h"
#include "jail/waiting_call.h"

namespace paddock::jail {

CallRelay::CallRelay(Fd listener) : listener_(std::move(listener)) {
  constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, __u64);  // Linux 6.6
  constexpr unsigned long wake_on_the_same_cpu = 1;
  if (listener_) ioctl(listener_.get(), set_listener_flags, wake_on_the_same_cpu);
}

void CallRelay::serve_one() {
  const auto call = WaitingCall::receive(listener_);
  if (!call) return;
  if (call->number() == SYS_landlock_restrict_self) {
    if (!call->caller().mark_as_confined() && call->still_waits()) knows_who_is_confined_ = false;
    call->leave_to_the_kernel();
  } else if (is_a_rename(*call)) {
    const auto outcome = knows_who_is_confined_ ? rename_over_mask(*call) : std::nullopt;
    if (outcome) {
      call->answer(*outcome == 0 ? Result<int>(0) : call_error(*outcome));
    } else {
      call->leave_to_the_kernel();
    }
  } else if (call->number() == SYS_openat2) {
    call->answer(knows_who_is_confined_ ? open_for_caller(*call) : call_error(ENOSYS));
  } else {
    call->answer(knows_who_is_confined_ ? chmod_folder_for_caller(*call) : call_error(EPERM));
  }
}

}  // namespace paddock::jail
