#include "base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"

namespace paddock {
namespace {

std::string system_program(const std::string& name) {
  for (const char* folder : {"/usr/local/bin", "/usr/bin", "/bin"}) {
    if (exists(join_path(folder, name))) return join_path(folder, name);
  }
  return join_path("/usr/bin", name);
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

StringMap whole_environment() {
  StringMap variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

bool describes_terminal_or_locale(const std::string& name) {
  return contains(split("TERM COLORTERM NO_COLOR TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE "
                        "LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME",
                        " "),
                  name);
}

std::vector<char*> c_array(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Strings environment_entries(const StringMap& environment) {
  Strings entries;
  for (const auto& [name, value] : environment)
    entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

Result<pid_t> spawn_clean(const std::string& program, const Strings& arguments,
                          const StringMap& environment, const std::vector<int>& descriptors) {
  // Copies above the target numbers cannot be overwritten while they are put in place.
  const int count = static_cast<int>(descriptors.size());
  ASSIGN(const Fd null, open_file("/dev/null", O_RDWR));
  std::vector<Fd> copies;
  for (const int fd : descriptors) {
    copies.emplace_back(fcntl(fd < 0 ? null.get() : fd, F_DUPFD_CLOEXEC, count));
    if (!copies.back()) return os_error("cannot duplicate a descriptor");
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < count; ++i) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const Strings entries = environment_entries(environment);
  pid_t pid = 0;
  const int code = posix_spawn(&pid, system_program(program).c_str(), &actions, &attributes,
                               c_array(arguments).data(), c_array(entries).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return error_from_code(code, fmt::format("cannot run {}", program));
  return pid;
}

Result<std::string> output_of(const Strings& arguments, const StringMap& environment) {
  ASSIGN(FdPair pipe, make_pipe());
  ASSIGN(const pid_t child,
         spawn_clean(arguments[0], arguments, environment, {-1, pipe.write.get(), -1}));
  pipe.write.reset();
  Result<std::string> output = read_all(pipe.read.get(), 1U << 24U);
  pipe.read.reset();
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || status != 0) return fail("{} failed", arguments[0]);
  return output;
}

Result<Fd> catch_signals(const std::vector<int>& numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  Fd fd(sigprocmask(SIG_BLOCK, &set, nullptr) == 0 ? signalfd(-1, &set, SFD_CLOEXEC) : -1);
  if (!fd) return os_error("cannot catch signals");
  return fd;
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace paddock
