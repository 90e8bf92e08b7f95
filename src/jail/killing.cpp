#include "jail/killing.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/unix_socket.h"
#include "jail/cgroups.h"
#include "jail/channel.h"
#include "jail/spec.h"

namespace paddock::jail {
namespace {

constexpr Duration time_to_die = 10s;

std::string birth_of(std::int64_t pid) {
  constexpr size_t start_time = 19;  // among the fields that follow the name
  const auto boot = read_file("/proc/sys/kernel/random/boot_id", kib);
  const auto status = read_file(fmt::format("/proc/{}/stat", pid), 4 * kib);
  if (!boot || !status) return "";
  const Strings fields = split(status->substr(status->rfind(')') + 1), " ");
  return fields.size() > start_time ? fmt::format("{} {}", trim(*boot), fields[start_time]) : "";
}

// Returns init's pidfd, or nothing if it was gone already.
Task<Result<Fd>> tell_init_to_exit(const JailGroup& group, std::string socket_path) {
  if (group.has_frozen()) CO_TRY(group.let_init_out());
  auto connected = connect_unix(socket_path);
  if (!connected && (connected.error().code == ECONNREFUSED || connected.error().code == ENOENT))
    co_return Fd();
  CO_ASSIGN(Fd descriptor, std::move(connected));
  AsyncFd socket(std::move(descriptor));
  // An init that goes meanwhile shows as the end of the connection.
  ignore(send_message(socket.get(), {{"type", "kill"}}));
  ignore(send_message(socket.get(), {{"type", "forget"}, {"id", main_command}}));
  Fd process;
  for (Inbox inbox;;) {
    const Status answered = co_await socket.readable(time_to_die);
    if (!answered) co_return answered.error().within("the jail's init did not answer");
    if (!inbox.receive(socket.get())) co_return process;
    while (auto message = inbox.next()) {
      if (message->type() == "hello" && !message->descriptors.empty())
        process = std::move(message->descriptors.front());
    }
  }
}

}  // namespace

ProcessName ProcessName::of(int pidfd) {
  const auto facts = read_file(fmt::format("/proc/self/fdinfo/{}", pidfd), 4 * kib);
  if (!facts) return {};
  for (const std::string& line : split(*facts, "\n")) {
    if (!line.starts_with("Pid:\t")) continue;
    const std::int64_t number = parse_number(line.substr(5)).value_or(0);
    if (std::string born = birth_of(number); !born.empty()) return {number, std::move(born)};
  }
  return {};
}

Fd kill_init(const Whereabouts& jail) {
  // Opened first: if the birth still agrees afterwards, this is that process.
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, jail.init.pid, 0)));
  if (!process || jail.init.birth.empty() || birth_of(jail.init.pid) != jail.init.birth ||
      syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0) != 0) {
    return {};
  }
  // Under cgroup v1 a frozen process does not die.
  JailGroup{.freezer = jail.freezer}.set_frozen(false);
  return process;
}

Task<Status> kill_jail(Whereabouts jail) {
  const JailGroup group{.freezer = jail.freezer};
  const Cleanup afterwards([&] { group.take_init_back(); });
  Fd process = kill_init(jail);
  if (!process) {
    CO_ASSIGN(process, co_await tell_init_to_exit(group, jail.socket_path));
    group.set_frozen(false);
  }
  if (!process) co_return done;
  // The kernel lets init end only after the rest of its namespace.
  AsyncFd init(std::move(process));
  const Status ended = co_await init.readable(time_to_die);
  if (!ended)
    co_return ended.error().within("the jail's processes were killed, but have not ended");
  co_return done;
}

}  // namespace paddock::jail
