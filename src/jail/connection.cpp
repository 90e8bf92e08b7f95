#include "jail/connection.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.h"
#include "base/unix_socket.h"

namespace paddock::jail {
namespace {

constexpr Duration greeting_timeout = 60s;

}  // namespace

Task<Result<std::unique_ptr<Connection>>> Connection::adopt(std::string socket_path) {
  CO_ASSIGN(Fd socket, connect_unix(socket_path));
  co_return co_await greet(std::move(socket));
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
    if (type == "ready") co_return connection;
    if (type != "hello") {
      connection->commands.push_back(std::move(*message));
      continue;
    }
    if (number_of(message->body, "version") > protocol_version || descriptors.size() < 3) {
      co_return fail(Fault::Conflict, "the jail was started by a later release of Paddock");
    }
    connection->landlock_abi = static_cast<int>(number_of(message->body, "landlock"));
    connection->process_ = AsyncFd(std::move(descriptors[0]));
    connection->dns = std::move(descriptors[1]);
    std::move(descriptors.begin() + 2, descriptors.end(),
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

void Connection::send(JsonObject message) {
  ignore(send_message(socket_.get(), std::move(message)));
}

Task<> Connection::destroy() {
  send({{"type", "forget"}, {"id", main_command}});
  socket_.close();
  // This may not be permitted, or not be needed; init exits either way.
  syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  ignore(co_await process_.readable(10s));
  process_.close();
}

Status Launcher::start() {
  // The launcher never writes, so input on its socket means that it has ended.
  if (socket_ && !wait_until_ready(socket_.get(), POLLIN, 0)) return done;
  if (pid_ > 0) waitpid(std::exchange(pid_, 0), nullptr, 0);
  ASSIGN(FdPair pair, make_socket_pair());
  ASSIGN(pid_, spawn_clean("/proc/self/exe", {"paddock", "launcher"}, {},
                           {-1, -1, STDERR_FILENO, pair.read.get()}));
  socket_ = std::move(pair.write);
  return done;
}

Result<Fd> Launcher::request(const Spec& spec, const std::string& socket_path) {
  TRY(start());
  ASSIGN(const Fd listener, listen_unix(socket_path));
  ASSIGN(FdPair pair, make_socket_pair());
  TRY(send_message(socket_.get(), {{"type", "launch"}, {"spec", encode(spec)}},
                   {listener.get(), pair.write.get()}));
  return std::move(pair.read);
}

Task<Result<std::unique_ptr<Connection>>> Launcher::launch(const Spec& spec,
                                                           std::string socket_path) {
  CO_ASSIGN(Fd socket, request(spec, socket_path));
  co_return co_await Connection::greet(std::move(socket));
}

}  // namespace paddock::jail
