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

// Two filters are stacked, and the stricter answer wins. The first lists the calls that exist for
// a jail; any other gets ENOSYS, so that libraries fall back. That covers io_uring, which would go
// round the filter, and clone3 and openat2, whose arguments a filter cannot read. The second
// refuses some of those calls by their arguments. A call of another architecture kills the process.

namespace paddock::jail {
namespace {

constexpr std::string_view allowed_calls =
    // files
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync flock "
    "fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64 ioctl lchown link linkat "
    "lseek lstat mkdir mkdirat mknod mknodat newfstatat open openat pipe pipe2 pread64 preadv "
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

// The mounts are nosuid only in here: on the host such a file would be live.
void refuse_setuid_files(Builder& filter) {
  for (const std::uint64_t bit : {S_ISUID, S_ISGID}) {
    for (const char* call : {"chmod", "fchmod", "creat", "mknod"}) {
      filter.add(refuse, call, {has_bits(1, bit)});
    }
    for (const char* call : {"fchmodat", "mknodat"}) filter.add(refuse, call, {has_bits(2, bit)});
    for (const std::uint64_t creating : {O_CREAT, O_TMPFILE & ~O_DIRECTORY}) {
      filter.add(refuse, "open", {has_bits(1, creating), has_bits(2, bit)});
      filter.add(refuse, "openat", {has_bits(2, creating), has_bits(3, bit)});
    }
  }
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

void refuse_by_arguments(Builder& filter) {
  refuse_namespaces(filter);
  refuse_socket_families(filter);
  for (const std::uint64_t request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
    filter.add(refuse, "ioctl", {int_equals(1, request)});
  }
  filter.add(refuse, "seccomp", {has_bits(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
}

}  // namespace

Result<SyscallFilter> SyscallFilter::compile() {
  Builder allowlist(SCMP_ACT_ERRNO(ENOSYS));
  for (const std::string& call : split(allowed_calls, " ")) allowlist.add(SCMP_ACT_ALLOW, call, {});
  for (const std::string& call : split(refused_calls, " ")) allowlist.add(refuse, call, {});

  Builder for_superuser(SCMP_ACT_ALLOW);
  refuse_by_arguments(for_superuser);
  Builder arguments(SCMP_ACT_ALLOW);
  refuse_by_arguments(arguments);
  refuse_setuid_files(arguments);

  SyscallFilter filter;
  ASSIGN(filter.for_superuser_, for_superuser.program());
  for (const Builder* builder : {&allowlist, &arguments}) {
    ASSIGN(std::string program, builder->program());
    filter.programs_.push_back(std::move(program));
  }
  return filter;
}

Status SyscallFilter::install(bool superuser) const {
  for (const std::string& bytes :
       {programs_.front(), superuser ? for_superuser_ : programs_.back()}) {
    const sock_fprog program{static_cast<unsigned short>(bytes.size() / sizeof(sock_filter)),
                             reinterpret_cast<sock_filter*>(const_cast<char*>(bytes.data()))};
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0) {
      return os_error("cannot install the system call filter");
    }
  }
  return done;
}

}  // namespace paddock::jail
