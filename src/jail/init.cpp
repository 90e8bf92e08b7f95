#include "jail/init.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>

#include "base/log.h"
#include "base/units.h"
#include "jail/bound_sockets.h"
#include "jail/built_in/built_in.h"
#include "jail/channel.h"
#include "jail/listening.h"
#include "jail/spawn.h"
#include "jail/usage.h"

namespace paddock::jail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int orphan_check_ms = 1000;

class Init {
 public:
  Init(const Spec& spec, const SyscallFilter& filter, InitResources resources)
      : filter_(filter), own_(std::move(resources)), time_limit_(spec.resources.time_ms) {}

  [[noreturn]] void run() {
    greet();
    for (;;) {
      // With no command and no daemon there is nothing to keep.
      if (!own_.connection && !commands_.contains(main_command)) _exit(0);
      if (!own_.connection && is_out_of_reach()) _exit(0);
      if (!own_.connection && told_to_go_ && has_ended()) _exit(0);
      std::array<pollfd, 4> watched{{{own_.signals.get(), POLLIN, 0},
                                     {own_.connection.get(), POLLIN, 0},
                                     {own_.listener.get(), POLLIN, 0},
                                     {own_.relay.descriptor(), POLLIN, 0}}};
      if (poll(watched.data(), watched.size(), milliseconds_to_wait()) < 0 && errno != EINTR)
        _exit(1);
      if (watched[0].revents != 0) take_signal();
      if (watched[1].revents != 0) take_messages();
      if (watched[2].revents != 0) take_new_daemon();
      if ((watched[3].revents & POLLIN) != 0) own_.relay.serve_one();
      keep_deadlines();
    }
  }

 private:
  struct Entry {
    Child child;
    std::optional<int> exit_code;
    std::optional<Clock::time_point> deadline;
    bool timed_out = false;
    std::int64_t ended_at = 0;
    bool is_an_errand = false;  // of the daemon that started it
  };

  // The main command's deadline is the jail's.
  void keep_deadlines() {
    for (auto& [id, entry] : commands_) {
      if (!entry.deadline || Clock::now() < *entry.deadline) continue;
      entry.deadline.reset();
      if (id == main_command) {
        end_all(SIGKILL, "time");
        continue;
      }
      entry.timed_out = true;
      send_signal(id, entry, SIGKILL, true);
    }
  }

  int milliseconds_left() const {
    Clock::time_point first = Clock::time_point::max();
    for (const auto& [id, entry] : commands_)
      first = std::min(first, entry.deadline.value_or(first));
    if (first == Clock::time_point::max()) return -1;
    const Duration left = std::chrono::ceil<Duration>(first - Clock::now());
    return static_cast<int>(std::clamp<Duration>(left, 0ms, 1h).count());
  }

  // An inotify instance in each jail would use up the 128 that a user has, so init looks for
  // itself, and only while it has no daemon.
  int milliseconds_to_wait() const {
    const int left = milliseconds_left();
    if (own_.connection || !socket_file_) return left;
    return left < 0 ? orphan_check_ms : std::min(left, orphan_check_ms);
  }

  // Once the socket is deleted, no daemon can list, serve or stop this jail.
  bool is_out_of_reach() const {
    struct stat info{};
    return socket_file_ && fstat(socket_file_.get(), &info) == 0 && info.st_nlink == 0;
  }

  void send(JsonObject message, const std::vector<int>& descriptors = {}) {
    if (own_.connection && !send_message(own_.connection.get(), std::move(message), descriptors)) {
      own_.connection.reset();
    }
  }

  void greet() {
    std::vector<int> descriptors{own_.self.get(), own_.user_namespace.get(),
                                 own_.mount_namespace.get(), own_.sockets.dns.get()};
    for (const Fd& listener : own_.sockets.listeners) descriptors.push_back(listener.get());
    send({{"type", "hello"},
          {"version", protocol_version},
          {"landlock", own_.landlock_abi},
          {"group", own_.group.encode()},
          {"paused", paused_}},
         descriptors);
    for (const auto& [id, entry] : commands_) {
      report_start(id, entry.child);
      report_exit(id, entry);
    }
    send({{"type", "ready"}});
  }

  void report_start(std::int64_t id, const Child& child) {
    JsonArray numbers;
    std::vector<int> descriptors{child.logs[0].get(), child.logs[1].get(), child.logs[2].get()};
    for (size_t stream = 0; stream < child.streams.size(); ++stream) {
      if (!child.streams[stream]) continue;
      numbers.emplace_back(stream);
      descriptors.push_back(child.streams[stream].get());
    }
    send({{"type", "started"}, {"id", id}, {"terminal", child.terminal}, {"streams", numbers}},
         descriptors);
  }

  void report_exit(std::int64_t id, const Entry& entry) {
    if (!entry.exit_code) return;
    // It may have ended by itself just before its time.
    const bool timed_out = entry.timed_out && entry.exit_code == 128 + SIGKILL;
    send({{"type", "exited"},
          {"id", id},
          {"code", *entry.exit_code},
          {"reason", timed_out ? "timeout" : reason_},
          {"time", entry.ended_at},
          {"usage", measure_usage()}});
  }

  void take_new_daemon() {
    Fd connection(accept4(own_.listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) _exit(1);
    own_.connection = std::move(connection);
    inbox_ = {};
    drop_errands();
    greet();
  }

  void drop_errands() {
    std::erase_if(commands_, [](const auto& pair) {
      const Entry& entry = pair.second;
      if (entry.is_an_errand && !entry.exit_code) kill(-entry.child.leader, SIGKILL);
      return entry.is_an_errand;
    });
  }

  void take_signal() {
    signalfd_siginfo info{};
    if (read(own_.signals.get(), &info, sizeof info) < 0) return;
    // A sender outside the jail has no pid in it.
    if (info.ssi_signo == SIGTERM && info.ssi_pid == 0) {
      told_to_go_ = true;
      end_all(SIGTERM, "stopped");
    }
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) reaped(pid, status);
  }

  void reaped(pid_t pid, int status) {
    const auto found = std::find_if(commands_.begin(), commands_.end(), [&](const auto& pair) {
      return pair.second.child.pid == pid && !pair.second.exit_code;
    });
    if (found == commands_.end()) return;
    auto& [id, entry] = *found;
    if (WIFSTOPPED(status)) {
      if (entry.child.terminal && !paused_ && Clock::now() < resumed_at_ + 200ms) {
        kill(pid, SIGCONT);  // it saw the pause as a suspension, too late
      } else if (entry.child.terminal && !paused_) {
        send({{"type", "suspended"}, {"id", id}});
      }
      return;
    }
    finish(id, entry, exit_code_of(status));
  }

  void finish(std::int64_t id, Entry& entry, int exit_code) {
    entry.exit_code = exit_code;
    entry.ended_at = now_ms();
    entry.deadline.reset();
    if (id == main_command) {
      int status = 0;
      kill(-1, SIGKILL);
      for (pid_t other = 0; (other = waitpid(-1, &status, 0)) > 0;) reaped(other, status);
    }
    report_exit(id, entry);
  }

  bool has_ended() const {
    const auto main = commands_.find(main_command);
    return main != commands_.end() && main->second.exit_code;
  }

  void end_all(int signal, const std::string& reason) {
    if (!commands_.contains(main_command)) _exit(0);
    if (has_ended()) return;
    if (reason_.empty()) reason_ = reason;
    kill(-1, signal);
    kill(-1, SIGCONT);
    if (Entry& main = commands_.at(main_command); main.child.pid == 0)
      finish(main_command, main, 128 + signal);
  }

  void send_signal(std::int64_t id, Entry& entry, int signal, bool to_group) {
    if (entry.child.pid == 0) {
      const bool ends =
          signal == SIGHUP || signal == SIGINT || signal == SIGTERM || signal == SIGKILL;
      if (ends) finish(id, entry, 128 + signal);
      return;
    }
    kill(to_group ? -entry.child.leader : entry.child.leader, signal);
    // The process that stands between must be awake to see the command go on or end.
    if (entry.child.terminal && signal != SIGSTOP) kill(entry.child.pid, SIGCONT);
  }

  void take_messages() {
    if (!own_.connection || !inbox_.receive(own_.connection.get())) own_.connection.reset();
    while (auto message = inbox_.next()) {
      if (message->type() == "tie" && !message->descriptors.empty())
        socket_file_ = std::move(message->descriptors.front());
      obey(message->type(), message->body);
    }
  }

  void obey(const std::string& type, const Json& body) {
    if (type == "run") start(decode_command(member(body, "command")));
    if (type == "terminate") end_all(SIGTERM, text_of(body, "reason"));
    if (type == "kill") end_all(SIGKILL, text_of(body, "reason"));
    if (type == "pause" || type == "resume") set_paused(type == "pause");
    if (member(body, "question").is_int64()) answer(type, body);
    const std::int64_t id = number_of(body, "id");
    const auto found = commands_.find(id);
    if (found == commands_.end()) return;
    Entry& entry = found->second;
    if (type == "signal" && !entry.exit_code) {
      const auto signal = static_cast<int>(number_of(body, "signal"));
      send_signal(id, entry, signal, flag_of(body, "group"));
    }
    if (type == "close") entry.child.streams[number_of(body, "stream") % 3].reset();
    if (type == "forget") {
      if (id == main_command) _exit(0);
      commands_.erase(found);
    }
  }

  // In place of the freezer, where the jail has no cgroup.
  void set_paused(bool paused) {
    paused_ = paused;
    resumed_at_ = Clock::now();
    kill(-1, paused ? SIGSTOP : SIGCONT);
  }

  void answer(const std::string& type, const Json& body) {
    JsonObject reply = type == "usage" ? measure_usage() : JsonObject();
    if (type == "activity") reply = observe_activity();
    if (type == "listening") reply["ports"] = to_json(listening_ports());
    if (type == "moving") reply["threads"] = count_moving_threads();
    if (type == "sockets") {
      const auto bound = bound_here_among(own_.socket_lister, strings_of(body, "paths"));
      if (bound) reply["own"] = to_json(*bound);
    }
    reply["type"] = "answer";
    reply["question"] = member(body, "question");
    // A socket stays in the network namespace in which it was made.
    const auto family = static_cast<int>(number_of(body, "family"));
    const Fd made(type == "socket" ? socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1);
    send(std::move(reply), made ? std::vector{made.get()} : std::vector<int>());
  }

  void start(const Command& command) {
    auto child = has_ended() ? fail("the jail has ended") : spawn_command(command, filter_);
    if (!child) {
      send({{"type", "failed"},
            {"id", command.id},
            {"message", child.error().message},
            {"invalid", child.error().kind == Fault::Invalid}});
      return;
    }
    if (paused_) kill(-1, SIGSTOP);
    Entry& entry = commands_[command.id] = Entry{std::move(*child)};
    const Duration limit = command.id == main_command ? time_limit_ : Duration(command.timeout_ms);
    if (limit > 0ms) entry.deadline = Clock::now() + limit;
    entry.is_an_errand = is_built_in(command);
    report_start(command.id, entry.child);
  }

  const SyscallFilter& filter_;
  InitResources own_;
  Duration time_limit_;
  Fd socket_file_;  // of the listener
  Inbox inbox_;
  std::map<std::int64_t, Entry> commands_;
  bool told_to_go_ = false;  // as at a shutdown, when no daemon will come for the exit status
  bool paused_ = false;
  Clock::time_point resumed_at_;
  std::string reason_;  // why the jail was ended from outside, if it was
};

}  // namespace

void run_init(const Spec& spec, const SyscallFilter& filter, InitResources resources) {
  Init(spec, filter, std::move(resources)).run();
}

}  // namespace paddock::jail
