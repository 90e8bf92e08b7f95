#include "cli/client.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.h"
#include "base/process.h"
#include "base/unix_socket.h"
#include "cli/remote_service.h"
#include "http/wire.h"

namespace paddock::cli {
namespace {

constexpr size_t max_reply_bytes = 2048 * mib;
constexpr off_t max_log_bytes = 4 * mib;
constexpr const char* own_image = "/proc/self/exe";

Result<Fd> open_log(const StateFolder& state) {
  struct stat info{};
  if (stat(state.log().c_str(), &info) == 0 && info.st_size > max_log_bytes) {
    ignore(rename(state.log().c_str(), (state.log() + ".1").c_str()));
  }
  return open_file(state.log(), O_WRONLY | O_CREAT | O_APPEND, 0600);
}

// With its links unresolved, since an upgrade may point one elsewhere.
std::string path_of_program() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel passes it
  const auto* given = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (given == nullptr || std::string_view(given).starts_with("/dev/fd/")) return own_image;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(given, error);
  return error ? own_image : path.string();
}

// A process that has outlived an upgrade must not bring its own release back as the daemon.
Result<std::string> installed_program(const std::string& path) {
  struct stat installed{};
  struct stat own{};
  if (stat(path.c_str(), &installed) != 0) {
    if (errno != ENOENT) return std::string(own_image);
    return fail("no daemon runs, and {} has been removed since this command began", path);
  }
  const bool is_own = stat(own_image, &own) == 0 && own.st_dev == installed.st_dev &&
                      own.st_ino == installed.st_ino;
  return is_own ? own_image : path;
}

// The daemon gets none of the caller's environment but its state folder, proxy and roots of trust.
Status start_daemon(const StateFolder& state, const std::string& path) {
  ASSIGN(const std::string program, installed_program(path));
  StringMap environment{{"PADDOCK_HOME", state.path()}};
  if (const std::string roots = environment_variable("SSL_CERT_FILE"); !roots.empty()) {
    const auto real = real_path(roots);
    if (!real) return real.error().within("SSL_CERT_FILE");
    environment["SSL_CERT_FILE"] = *real;
  }
  for (const char* name : {"https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"}) {
    if (std::string value = environment_variable(name); !value.empty()) environment[name] = value;
  }
  ASSIGN(const Fd log, open_log(state));
  ASSIGN(FdPair ready, make_pipe());
  ASSIGN(const pid_t first,
         spawn_clean(program, {"paddock", "daemon", "--ready-fd", "3"}, environment,
                     {-1, log.get(), log.get(), ready.write.get()}));
  ready.write.reset();
  waitpid(first, nullptr, 0);
  ASSIGN(const std::string complaint, read_all(ready.read.get(), mib));
  if (!complaint.empty()) return fail("the daemon cannot start: {}", complaint);
  return done;
}

// A caller may try again after a failed connection, but not after a failure that the daemon
// reports.
Error of_connection(Error error) {
  if (error.kind == Fault::Failed) error.kind = Fault::Unreachable;
  return error;
}

Task<Result<std::string>> read_reply(const http::Response& response, size_t limit) {
  auto text = co_await http::read_whole(response.body.get(), limit);
  if (!text) co_return of_connection(text.error());
  co_return text;
}

Result<Fd> connect_personal(const StateFolder& state, const std::string& program) {
  if (auto socket = connect_unix(state.socket())) return socket;
  // Of several clients that find no daemon, the first starts it and the rest then find it.
  ASSIGN(const Fd lock, open_file(state.start_lock(), O_RDWR | O_CREAT, 0600));
  if (TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)) != 0) {
    return os_error("cannot lock {}", state.start_lock());
  }
  if (auto socket = connect_unix(state.socket())) return socket;
  const Status started = start_daemon(state, program);
  auto socket = connect_unix(state.socket());
  if (socket) return socket;
  if (!started) return started.error();
  return fail("the daemon ended as it started; see {}", state.log());
}

}  // namespace

std::string_view service_variable() {
  for (const char* name : {"PADDOCK_SOCKET", "PADDOCK_URL"}) {
    if (!environment_variable(name).empty()) return name;
  }
  return "";
}

Result<Client> Client::from_environment(Loop& loop) {
  if (!environment_variable("PADDOCK_URL").empty()) {
    if (service_variable() != "PADDOCK_URL")
      return fail(Fault::Invalid, "PADDOCK_SOCKET and PADDOCK_URL are both set; unset one");
    ASSIGN(RemoteService remote, RemoteService::from_environment());
    Client client(loop, std::nullopt);
    client.remote_ = std::make_shared<RemoteService>(std::move(remote));
    return client;
  }
  if (!service_variable().empty()) return Client(loop, std::nullopt);
  ASSIGN(StateFolder state, StateFolder::from_environment());
  Client client(loop, std::move(state));
  client.program_ = path_of_program();
  return client;
}

Task<Result<http::Response>> Client::send(contract::Invocation invocation) {
  CO_ASSIGN(http::Response response, co_await perform(request_for(std::move(invocation))));
  co_return co_await checked(std::move(response));
}

Task<Result<std::string>> Client::fetch(contract::Invocation invocation) {
  CO_ASSIGN(auto stream, co_await connect());
  const auto framing = std::make_shared<http::Framing>();
  CO_ASSIGN(http::Response response,
            co_await exchange(stream, request_for(std::move(invocation)), framing));
  CO_ASSIGN(const http::Response good, co_await checked(std::move(response)));
  auto text = co_await read_reply(good, max_reply_bytes);
  if (text && remote_ && framing->keep_alive) remote_->keep(std::move(stream));
  co_return text;
}

Task<Result<http::Response>> Client::perform(http::Request request) {
  CO_ASSIGN(auto stream, co_await connect());
  co_return co_await exchange(std::move(stream), std::move(request),
                              std::make_shared<http::Framing>());
}

Task<Result<std::shared_ptr<http::Stream>>> Client::connect() {
  if (remote_) {
    auto stream = co_await remote_->connect();
    if (!stream) co_return of_connection(stream.error());
    co_return stream;
  }
  auto socket = state_ ? connect_personal(*state_, program_)
                       : connect_unix(environment_variable("PADDOCK_SOCKET"));
  if (!socket) co_return of_connection(socket.error());
  co_return std::make_shared<http::Stream>(std::move(*socket));
}

Task<Result<http::Response>> Client::exchange(std::shared_ptr<http::Stream> stream,
                                              http::Request request,
                                              std::shared_ptr<http::Framing> framing) {
  request.headers.add("Host", remote_ ? remote_->authority() : "paddock");
  // An address of this host means nothing on another.
  if (remote_ && !remote_->is_on_this_host()) request.headers.remove("Paddock-Client");
  if (const std::string token = environment_variable("PADDOCK_TOKEN");
      !token.empty() && is_service()) {
    request.headers.add("Authorization", "Bearer " + printable(trim(token)));
  }
  // If the daemon refuses before it has read everything, its reply says why.
  const Status sent = co_await http::write_request(*stream, request);
  if (!sent) stream->end_output();
  const http::ReplyOptions options{.framing = std::move(framing)};
  auto response = co_await http::read_response(stream, options);
  if (!response) co_return of_connection(response.error().within("the daemon did not answer"));
  co_return response;
}

Task<Result<http::Response>> Client::checked(http::Response response) {
  if (response.status < 400) co_return response;
  CO_ASSIGN(const std::string text, co_await read_reply(response, mib));
  const auto failure = contract::parse<contract::Failure>(text);
  if (!failure) co_return fail("{}", text);
  co_return fail(fault_with_code(failure->error.code), "{}", failure->error.message);
}

http::Request request_for(contract::Invocation invocation) {
  http::Request request{std::move(invocation.method), std::move(invocation.target)};
  request.body = http::string_body(std::move(invocation.body));
  return request;
}

}  // namespace paddock::cli
