#include "jail/seccomp.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "base/fd.h"
#include "base/text.h"

// Filters are stacked, and the strictest answer wins. One lists the calls that exist for a jail;
// any other gets ENOSYS, so that libraries fall back. That covers io_uring, which would go round
// the filter, and clone3, whose arguments a filter cannot read. Another refuses some of those calls
// by their arguments. A third hands to init those that only it can judge. A call of another
// architecture kills the process.

namespace paddock::jail {
namespace {

constexpr std::string_view allowed_calls =
    // files
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync flock "
    "fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 ioctl lchown link linkat "
    "lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat openat2 pipe pipe2 pread64 "
    "preadv "
    "preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv rename renameat "
    "renameat2 rmdir sendfile splice stat statfs statx symlink symlinkat sync sync_file_range "
    "syncfs tee truncate umask unlink unlinkat utime utimensat utimes write writev "
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr "
    "removexattr lremovexattr fremovexattr "
    // waiting
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "futex futex_waitv get_robust_list set_robust_list inotify_add_watch inotify_init "
    "inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents io_setup "
    "io_submit poll ppoll pselect6 select "
    // memory
    "brk get_mempolicy madvise mbind membarrier memfd_create mincore mlock mlock2 mlockall mmap "
    "mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect "
    "set_mempolicy "
    // processes; ptrace is for debuggers, and reaches only the jail's own processes
    "arch_prctl capget capset clone execve execveat exit exit_group fork getcpu getpgid getpgrp "
    "getpid getppid getpriority getrlimit getrusage getsid gettid ioprio_get ioprio_set "
    "personality pidfd_open pidfd_send_signal prctl prlimit64 process_vm_readv process_vm_writev "
    "ptrace rseq sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr "
    "sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr "
    "sched_setparam sched_setscheduler sched_yield set_tid_address setpgid setpriority setrlimit "
    "setsid unshare vfork wait4 waitid seccomp landlock_add_rule landlock_create_ruleset "
    "landlock_restrict_self "
    // identity
    "getegid geteuid getgid getgroups getresgid getresuid getuid setfsgid setfsuid setgid "
    "setgroups setregid setresgid setresuid setreuid setuid "
    // signals and time
    "alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday kill nanosleep pause "
    "restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn "
    "rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo setitimer sigaltstack signalfd signalfd4 "
    "tgkill time timer_create timer_delete timer_getoverrun timer_gettime timer_settime "
    "timerfd_create timerfd_gettime timerfd_settime times tkill "
    // sockets and other IPC
    "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
    "recvmsg sendmmsg sendmsg sendto setsockopt shutdown socket socketpair mq_getsetattr "
    "mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd semctl "
    "semget semop semtimedop shmat shmctl shmdt shmget "
    // the machine
    "getrandom sysinfo uname";

constexpr std::string_view refused_calls =
    "acct add_key bpf chroot clock_settime delete_module finit_module fsconfig fsmount fsopen "
    "fspick init_module kexec_file_load kexec_load keyctl mount mount_setattr move_mount "
    "open_by_handle_at open_tree perf_event_open pivot_root reboot request_key setdomainname "
    "sethostname setns settimeofday swapoff swapon syslog umount2 userfaultfd";

class Builder {
 public:
  explicit Builder(std::uint32_t default_action) : context_(seccomp_init(default_action)) {
    ok_ = context_ &&
          seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) == 0 &&
          seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2) == 0;
  }

  void add(std::uint32_t action, const std::string& call, const std::vector<scmp_arg_cmp>& when) {
    const int number = seccomp_syscall_resolve_name(call.c_str());
    if (number == __NR_SCMP_ERROR) unknown_call_ = call;
    // Other negative numbers are calls that this architecture lacks.
    if (!ok_ || number < 0) return;
    ok_ = seccomp_rule_add_array(context_.get(), action, number, when.size(), when.data()) == 0;
  }

  Result<std::string> program() const {
    if (!unknown_call_.empty()) {
      return fail("libseccomp is too old: it does not know the system call {}", unknown_call_);
    }
    const Fd file(memfd_create("filter", MFD_CLOEXEC));
    if (!ok_ || !file || seccomp_export_bpf(context_.get(), file.get()) != 0 ||
        lseek(file.get(), 0, SEEK_SET) != 0) {
      return fail("libseccomp cannot compile the system call filter");
    }
    return read_all(file.get(), BPF_MAXINSNS * sizeof(sock_filter));
  }

 private:
  struct Release {
    void operator()(void* context) const { seccomp_release(context); }
  };
  std::unique_ptr<void, Release> context_;
  bool ok_ = false;
  std::string unknown_call_;
};

scmp_arg_cmp has_bits(unsigned argument, std::uint64_t bits) {
  return {argument, SCMP_CMP_MASKED_EQ, bits, bits};
}

// The kernel ignores the upper half of an int argument, so the filter must too.
scmp_arg_cmp int_equals(unsigned argument, std::uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, 0xFFFFFFFFU, value};
}

constexpr std::uint32_t refuse = SCMP_ACT_ERRNO(EPERM);

void refuse_namespaces(Builder& filter) {
  for (const std::uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET,
                                   CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    filter.add(refuse, "clone", {has_bits(0, flag)});
    filter.add(refuse, "unshare", {has_bits(0, flag)});
  }
}

using Conditions = std::vector<scmp_arg_cmp>;

void add_chmod(Builder& filter, std::uint32_t action, std::uint64_t bit, Conditions when) {
  when.push_back(has_bits(1, bit));
  for (const char* call : {"chmod", "fchmod"}) filter.add(action, call, when);
  when.back() = has_bits(2, bit);
  filter.add(action, "fchmodat", when);
}

// The mounts are nosuid only in here: on the host such a file would be live. The ways to one that a
// filter cannot tell from harmless calls are left to the two functions below.
void refuse_setuid_files(Builder& filter) {
  add_chmod(filter, refuse, S_ISUID, {});
  for (const std::uint64_t bit : {S_ISUID, S_ISGID}) {
    for (const char* call : {"creat", "mknod"}) filter.add(refuse, call, {has_bits(1, bit)});
    filter.add(refuse, "mknodat", {has_bits(2, bit)});
    for (const std::uint64_t creating : {O_CREAT, O_TMPFILE & ~O_DIRECTORY}) {
      filter.add(refuse, "open", {has_bits(1, creating), has_bits(2, bit)});
      filter.add(refuse, "openat", {has_bits(2, creating), has_bits(3, bit)});
    }
  }
}

// openat2 has its mode in memory, and the setgid bit is harmless on a folder alone.
void relay_unclear_modes(Builder& filter) {
  const Conditions not_inits{{5, SCMP_CMP_NE, made_by_init, 0}};
  filter.add(SCMP_ACT_NOTIFY, "openat2", not_inits);
  add_chmod(filter, SCMP_ACT_NOTIFY, S_ISGID, not_inits);
}

void refuse_unclear_modes(Builder& filter, const Conditions& when) {
  filter.add(SCMP_ACT_ERRNO(ENOSYS), "openat2", when);
  add_chmod(filter, refuse, S_ISGID, when);
}

void relay_renames(Builder& filter) {
  for (const char* call : {"rename", "renameat"}) filter.add(SCMP_ACT_NOTIFY, call, {});
  // Only without flags: with one, the call asks for something other than to replace a file.
  filter.add(SCMP_ACT_NOTIFY, "renameat2", {int_equals(4, 0)});
}

Result<std::string> compile_relay(bool superuser, bool renames) {
  Builder filter(SCMP_ACT_ALLOW);
  filter.add(SCMP_ACT_NOTIFY, "landlock_restrict_self", {});
  if (!superuser) relay_unclear_modes(filter);
  if (renames) relay_renames(filter);
  return filter.program();
}

void refuse_socket_families(Builder& filter) {
  constexpr std::uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);
  filter.add(unsupported, "socketpair", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
  filter.add(unsupported, "socket", {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
  for (std::uint64_t family = 0; family < AF_NETLINK; ++family) {
    if (family != AF_UNIX && family != AF_INET && family != AF_INET6) {
      filter.add(unsupported, "socket", {{0, SCMP_CMP_EQ, family, 0}});
    }
  }
  filter.add(unsupported, "socket",
             {{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_NE, NETLINK_ROUTE, 0}});
}

// POSIX leaves O_TRUNC with O_RDONLY undefined. Linux empties the file, and does so without
// breaking a lease such as protects the packs that checkpoints borrow.
void refuse_truncating_reads(Builder& filter) {
  constexpr std::uint64_t mask = O_ACCMODE | O_TRUNC;
  filter.add(refuse, "open", {{1, SCMP_CMP_MASKED_EQ, mask, O_RDONLY | O_TRUNC}});
  filter.add(refuse, "openat", {{2, SCMP_CMP_MASKED_EQ, mask, O_RDONLY | O_TRUNC}});
}

void refuse_by_arguments(Builder& filter) {
  refuse_truncating_reads(filter);
  refuse_namespaces(filter);
  refuse_socket_families(filter);
  for (const std::uint64_t request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
    filter.add(refuse, "ioctl", {int_equals(1, request)});
  }
  filter.add(refuse, "seccomp", {has_bits(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
}

long load_filter(const std::string& bytes, unsigned flags) {
  const sock_fprog program{static_cast<unsigned short>(bytes.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(const_cast<char*>(bytes.data()))};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

Status install_filter(const std::string& bytes) {
  if (load_filter(bytes, 0) != 0) return os_error("cannot install the system call filter");
  return done;
}

}  // namespace

Result<SyscallFilter> SyscallFilter::compile() {
  SyscallFilter filter;
  Builder allowlist(SCMP_ACT_ERRNO(ENOSYS));
  for (const std::string& call : split(allowed_calls, " ")) allowlist.add(SCMP_ACT_ALLOW, call, {});
  for (const std::string& call : split(refused_calls, " ")) allowlist.add(refuse, call, {});
  ASSIGN(filter.allowlist_, allowlist.program());

  Builder superusers_arguments(SCMP_ACT_ALLOW);
  refuse_by_arguments(superusers_arguments);
  ASSIGN(filter.superusers_arguments_, superusers_arguments.program());
  Builder arguments(SCMP_ACT_ALLOW);
  refuse_by_arguments(arguments);
  refuse_setuid_files(arguments);
  ASSIGN(filter.arguments_, arguments.program());

  for (const auto& kind : {std::pair(false, false), {false, true}, {true, true}}) {
    ASSIGN(filter.relays_[kind], compile_relay(kind.first, kind.second));
  }
  Builder without_relay(SCMP_ACT_ALLOW);
  refuse_unclear_modes(without_relay, {});
  ASSIGN(filter.without_relay_, without_relay.program());
  Builder for_commands(SCMP_ACT_ALLOW);
  refuse_unclear_modes(for_commands, {{5, SCMP_CMP_EQ, made_by_init, 0}});
  ASSIGN(filter.for_commands_, for_commands.program());
  return filter;
}

Result<Fd> SyscallFilter::install_relay(const Spec& spec) const {
  constexpr unsigned wait_killable_once_received = 1U << 5U;  // Linux 5.19
  const auto program = relays_.find({spec.superuser, spec.relays_renames});
  if (program == relays_.end()) return Fd();
  for (const unsigned flags : {wait_killable_once_received, 0U}) {
    const long listener = load_filter(program->second, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags);
    if (listener >= 0) return Fd(static_cast<int>(listener));
    if (errno != EINVAL) break;
  }
  // A process can have only one listener, and some container managers keep one on all of theirs.
  if (errno != EBUSY) return os_error("cannot install the filter that hands calls to init");
  if (!spec.superuser) TRY(install_filter(without_relay_));
  return Fd();
}

Result<Fd> SyscallFilter::install(const Spec& spec) const {
  // First, since the others forbid a new listener.
  ASSIGN(Fd listener, install_relay(spec));
  TRY(install_filter(allowlist_));
  TRY(install_filter(spec.superuser ? superusers_arguments_ : arguments_));
  return listener;
}

Status SyscallFilter::install_for_command() const {
  return install_filter(for_commands_);
}

}  // namespace paddock::jail
