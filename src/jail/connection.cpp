#include "jail/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/process.h"
#include "base/unix_socket.h"

namespace paddock::jail {
namespace {

constexpr Duration greeting_timeout = 60s;

}  // namespace

Task<Result<std::unique_ptr<Connection>>> Connection::adopt(std::string socket_path,
                                                            std::string freezer, bool keep_frozen) {
  // The last daemon may have died while it had the jail frozen for a moment.
  const JailGroup group{.freezer = std::move(freezer)};
  const bool has_freezer = group.set_frozen(keep_frozen);
  const Cleanup afterwards([&] { group.take_init_back(); });
  const Status can_answer = has_freezer && keep_frozen ? group.let_init_out() : done;
  if (!can_answer) co_return Error{can_answer.error().message, Fault::Conflict};

  auto connected = connect_unix(socket_path);
  // Only a socket that is gone or refuses tells of a jail that has ended.
  if (!connected && connected.error().code != ENOENT && connected.error().code != ECONNREFUSED)
    co_return Error{connected.error().message, Fault::Conflict};
  CO_ASSIGN(Fd socket, std::move(connected));
  // An init that release 0.1.0 started ends a pause when a daemon connects, so this follows at
  // once.
  if (!has_freezer && keep_frozen) ignore(send_message(socket.get(), {{"type", "pause"}}));
  CO_ASSIGN(auto connection, co_await greet(std::move(socket)));
  // Where the cgroup holds the jail, a thaw would not end a pause besides.
  if (connection->was_paused_ && (has_freezer || !keep_frozen))
    connection->send({{"type", "resume"}});
  co_return connection;
}

Task<Result<std::unique_ptr<Connection>>> Connection::greet(Fd socket) {
  auto connection = std::make_unique<Connection>();
  connection->socket_ = AsyncFd(std::move(socket));
  for (;;) {
    auto message = co_await connection->next(greeting_timeout);
    if (!message) co_return message.error().within("the jail's init did not answer");
    const std::string type = message->type();
    std::vector<Fd>& descriptors = message->descriptors;
    if (type == "failed") co_return fail("{}", text_of(message->body, "message"));
    if (!message->is_whole) co_return fail(Fault::Conflict, "too many files are open");
    if (type == "ready") co_return connection;
    if (type != "hello") {
      connection->commands.push_back(std::move(*message));
      connection->is_new = false;
      continue;
    }
    if (number_of(message->body, "version") > protocol_version || descriptors.size() < 5) {
      co_return fail(Fault::Conflict, "the jail was started by a later release of Paddock");
    }
    connection->version = number_of(message->body, "version");
    connection->landlock_abi = static_cast<int>(number_of(message->body, "landlock"));
    connection->was_paused_ = flag_of(message->body, "paused");
    connection->process_ = AsyncFd(std::move(descriptors[0]));
    connection->user_namespace = std::move(descriptors[1]);
    connection->mount_namespace = std::move(descriptors[2]);
    connection->group = JailGroup::decode(member(message->body, "group"));
    connection->dns = std::move(descriptors[3]);
    std::move(descriptors.begin() + 4, descriptors.end(),
              std::back_inserter(connection->listeners));
  }
}

Task<Result<Message>> Connection::next(Duration timeout) {
  for (;;) {
    if (auto message = inbox_.next()) co_return std::move(*message);
    CO_TRY(co_await socket_.readable(timeout));
    CO_TRY(inbox_.receive(socket_.get()));
  }
}

bool Connection::send(JsonObject message) {
  outbox_ += frame_message(std::move(message), 0);
  return send_kept();
}

bool Connection::send_kept() {
  const ssize_t count =
      ::send(socket_.get(), outbox_.data(), outbox_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count >= 0) {
    outbox_.erase(0, static_cast<size_t>(count));
  } else if (errno != EAGAIN) {
    outbox_.clear();
    shutdown(socket_.get(), SHUT_WR);  // half a message may have gone
  }
  return outbox_.empty();
}

Task<> Connection::flush(Duration patience) {
  while (!outbox_.empty()) {
    const Status open = co_await socket_.writable(patience);
    if (!open || send_kept()) co_return;
  }
}

void Connection::tie_to(const std::string& socket_path) {
  const auto file = open_file(socket_path, O_PATH | O_NOFOLLOW);
  if (file) ignore(send_message(socket_.get(), {{"type", "tie"}}, {file->get()}));
}

Task<> Connection::destroy() {
  // Whoever lets go of the mounts last waits while the kernel takes them down. That should be init.
  mount_namespace.reset();
  user_namespace.reset();
  send({{"type", "forget"}, {"id", main_command}});
  co_await flush(5s);
  socket_.close();
  // This may not be permitted, or not be needed; init exits either way.
  syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  ignore(co_await process_.readable(10s));
  process_.close();
  group.remove();  // the launcher does too, if it is still there
}

Status Launcher::await_greeting() {
  Inbox inbox;
  while (wait_until_ready(socket_.get(), POLLIN, 10000) && inbox.receive(socket_.get())) {
    if (inbox.next()) return done;
  }
  socket_.reset();
  return fail("the launcher did not answer");
}

Status Launcher::spawn(Strings arguments, const StringMap& environment) {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, 0), nullptr, 0);
  }
  ASSIGN(FdPair pair, make_socket_pair());
  arguments.emplace_back("launcher");
  ASSIGN(pid_, spawn_clean(arguments[0], arguments, environment,
                           {-1, -1, STDERR_FILENO, pair.read.get()}));
  pair.read.reset();
  socket_ = std::move(pair.write);
  return await_greeting();
}

// After its greeting the launcher never writes, so input on its socket means that it has ended.
bool Launcher::is_connected() const {
  return socket_ && !wait_until_ready(socket_.get(), POLLIN, 0);
}

Task<Status> Launcher::ping() {
  if (is_connected()) {
    // A launcher of any release closes the descriptor of a request that it does not know.
    const JsonObject nothing;
    CO_ASSIGN(Fd outcome, request("ping", nothing, {}));
    AsyncFd closed(std::move(outcome));
    co_return co_await closed.readable();
  }
  // A launcher of the daemon's own is started again when it is needed.
  if (service_socket_.empty()) co_return done;
  // Not start(), which would hold the loop up for a launcher that hangs.
  CO_ASSIGN(Fd socket, connect_unix(service_socket_));
  AsyncFd greeting(std::move(socket));
  char first = 0;
  const auto got = co_await greeting.read(&first, 1);
  if (!got || *got == 0) co_return fail("the launcher does not serve this user");
  co_return done;
}

Status Launcher::start() {
  if (is_connected()) return done;
  if (!service_socket_.empty()) {
    ASSIGN(socket_, connect_unix(service_socket_));
    return await_greeting();
  }
  // Limits need a cgroup of the launcher's own, which systemd hands out as a delegated scope.
  const std::string runtime = fmt::format("/run/user/{}", geteuid());
  const bool root = geteuid() == 0;
  const auto self = real_path("/proc/self/exe");
  if (self && exists("/sys/fs/cgroup/cgroup.controllers") &&
      exists(root ? "/run/systemd/system" : runtime + "/systemd")) {
    const Strings scoped{"systemd-run",
                         root ? "--system" : "--user",
                         "--scope",
                         "--quiet",
                         "--collect",
                         "--description=Paddock jails",
                         "--property=Delegate=yes",
                         "--",
                         *self};
    if (spawn(scoped, root ? StringMap() : StringMap{{"XDG_RUNTIME_DIR", runtime}})) return done;
  }
  return spawn({"/proc/self/exe"}, {});
}

Result<Fd> Launcher::request(std::string_view type, const JsonObject& spec,
                             std::vector<int> descriptors) {
  TRY(start());
  ASSIGN(FdPair pair, make_socket_pair());
  descriptors.insert(descriptors.begin(), pair.write.get());
  TRY(send_message(socket_.get(), {{"type", type}, {"spec", spec}}, descriptors));
  return std::move(pair.read);
}

Task<Result<std::unique_ptr<Connection>>> Launcher::launch(const Spec& spec,
                                                           std::string socket_path) {
  CO_ASSIGN(const Fd listener, listen_unix(socket_path));
  CO_ASSIGN(Fd socket, request("launch", encode(spec), {listener.get()}));
  CO_ASSIGN(auto connection, co_await Connection::greet(std::move(socket)));
  connection->tie_to(socket_path);
  co_return connection;
}

Task<Status> Launcher::cover(const Connection& jail, std::vector<Mount> mounts) {
  Spec spec;
  spec.mounts = std::move(mounts);
  CO_ASSIGN(Fd socket, request("cover", encode(spec),
                               {jail.user_namespace.get(), jail.mount_namespace.get()}));
  CO_TRY(co_await Connection::greet(std::move(socket)));
  co_return done;
}

Task<Status> Launcher::request_mount(std::string type, Overlay overlay) {
  CO_ASSIGN(const Fd own, open_file("/proc/self/ns/mnt", O_RDONLY));
  CO_ASSIGN(Fd socket, request(type, encode(overlay), {own.get()}));
  CO_TRY(co_await Connection::greet(std::move(socket)));
  co_return done;
}

Task<Status> Launcher::attach(Overlay overlay) {
  return request_mount("attach", std::move(overlay));
}

Task<Status> Launcher::detach(std::string target) {
  return request_mount("detach", {.target = std::move(target)});
}

}  // namespace paddock::jail
