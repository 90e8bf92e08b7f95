#include "jail/spawn.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "base/process.h"
#include "jail/built_in/built_in.h"

namespace paddock::jail {
namespace {

using Streams = std::array<Fd, 3>;

[[noreturn]] void give_up(int code, const Error& error) {
  ignore(write_all(STDERR_FILENO, fmt::format("paddock: {}\n", printable(error.message))));
  _exit(code);
}

Status open_terminal(WindowSize size, Streams& inner, Streams& outer) {
  ASSIGN(outer[0], open_file("/dev/pts/ptmx", O_RDWR | O_NOCTTY));
  const winsize window{size.rows, size.columns, 0, 0};
  if (unlockpt(outer[0].get()) == 0 && ioctl(outer[0].get(), TIOCSWINSZ, &window) == 0) {
    inner[0].reset(ioctl(outer[0].get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  }
  if (!inner[0]) return os_error("cannot open a terminal");
  ASSIGN(outer[1], duplicate(outer[0].get()));
  ASSIGN(inner[1], duplicate(inner[0].get()));
  return done;
}

Status open_pipe(Fd& read_end, Fd& write_end) {
  ASSIGN(FdPair pipe, make_pipe());
  read_end = std::move(pipe.read);
  write_end = std::move(pipe.write);
  return done;
}

// A file needs no daemon to feed it.
Result<Fd> file_holding(std::string_view input) {
  Fd file(memfd_create("stdin", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), input) || lseek(file.get(), 0, SEEK_SET) != 0)
    return os_error("cannot hold the command's input");
  return file;
}

Status open_streams(const Command& command, Streams& inner, Streams& outer) {
  if (command.terminal) {
    TRY(open_terminal(*command.terminal, inner, outer));
  } else {
    if (command.input.empty()) {
      TRY(open_pipe(inner[0], outer[0]));
    } else {
      ASSIGN(inner[0], file_holding(command.input));
    }
    TRY(open_pipe(outer[1], inner[1]));
  }
  if (!command.merge_stderr) return open_pipe(outer[2], inner[2]);
  ASSIGN(inner[2], duplicate(inner[1].get()));
  return done;
}

[[noreturn]] void execute(const Command& command, const Fd& report) {
  const pid_t self = getpid();
  ignore(write_all(report.get(), {reinterpret_cast<const char*>(&self), sizeof self}));
  // When memory runs out, the kernel should kill this and not init. Saying so opens the process to
  // the jail's others, so init's descriptors go first.
  if (close_range(3, ~0U, 0) != 0) give_up(125, os_error("cannot close descriptors"));
  // A built-in command keeps a copy of init's memory, so it stays closed to them.
  if (!is_built_in(command)) {
    prctl(PR_SET_DUMPABLE, 1);
    ignore(write_existing("/proc/self/oom_score_adj", "500"));
  }
  // By the raw call, because glibc hides two signals that its posix_spawn leaves ignored.
  const std::array<unsigned long, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, NSIG / 8);
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  umask(command.umask);
  if (chdir(command.folder.c_str()) != 0) give_up(125, os_error("cannot enter {}", command.folder));
  if (is_built_in(command)) run_built_in(command);

  // execvp searches the PATH of `environ`.
  const Strings entries = environment_entries(command.environment);
  std::vector<char*> environment = c_array(entries);
  environ = environment.data();
  execvp(command.arguments[0].c_str(), c_array(command.arguments).data());
  const Error error = os_error("cannot run {}", command.arguments[0]);
  give_up(error.code == ENOENT ? 127 : 126, error);
}

// The kernel discards Ctrl-Z for a process group whose parent is outside its session. So on a
// terminal this process stands between init and the command, and stops and exits when it does.
[[noreturn]] void lead_session(const Command& command, Fd report) {
  ignore(signal(SIGTTOU, SIG_IGN));
  if (ioctl(STDIN_FILENO, TIOCSCTTY, 0) != 0) give_up(125, os_error("cannot take the terminal"));
  const pid_t pid = fork();
  if (pid < 0) give_up(125, os_error("cannot start a process"));
  if (pid == 0) {
    if (setpgid(0, 0) != 0 || tcsetpgrp(STDIN_FILENO, getpid()) != 0) {
      give_up(125, os_error("cannot move to the terminal's foreground"));
    }
    execute(command, report);
  }
  close_range(3, ~0U, 0);
  for (;;) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) < 0) _exit(125);
    if (!WIFSTOPPED(status)) _exit(exit_code_of(status));
    kill(getpid(), SIGSTOP);
  }
}

}  // namespace

Result<Child> spawn_command(const Command& command, const SyscallFilter& filter) {
  if (command.arguments.empty()) return fail("there is no command to run");
  if (command.id != main_command && access((command.folder + "/.").c_str(), X_OK) != 0)
    return Error{os_error("cannot enter {}", command.folder).message, Fault::Invalid};
  Child child;
  child.terminal = command.terminal.has_value();
  Streams inner;
  TRY(open_streams(command, inner, child.streams));
  for (Fd& log : child.logs) {
    log.reset(memfd_create("stream", MFD_CLOEXEC));
    if (!log) return os_error("cannot create a stream's log");
  }
  if (command.stands_by) return child;
  ASSIGN(FdPair report, make_pipe());
  child.pid = fork();
  if (child.pid < 0) return os_error("cannot start a process");
  if (child.pid == 0) {
    for (int fd = 0; fd < 3; ++fd) {
      if (dup2(inner[fd].get(), fd) < 0) _exit(125);
    }
    if (const Status added = filter.install_for_command(); !added) give_up(125, added.error());
    if (setsid() < 0) give_up(125, os_error("cannot start a session"));
    if (child.terminal) lead_session(command, std::move(report.write));
    execute(command, report.write);
  }
  // Once the pid is here, its process group exists and can be signalled.
  report.write.reset();
  child.leader = child.pid;
  ignore(read_some(report.read.get(), reinterpret_cast<char*>(&child.leader), sizeof child.leader));
  return child;
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace paddock::jail
