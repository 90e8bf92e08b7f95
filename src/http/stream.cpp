#include "http/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace paddock::http {
namespace {

constexpr Duration connect_timeout = 10s;
constexpr size_t max_idle_buffer = 4 * kib;

// OpenSSL explains a failure by what it finds in these two. Looking costs less than clearing.
void forget_errors() {
  if (ERR_peek_error() != 0) ERR_clear_error();
  errno = 0;
}

void tune(int fd) {
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // A tunnel has no time limit, so only the kernel's probes find out that its peer has vanished.
  const int seconds = 60;
  setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
}

}  // namespace

Task<Result<Fd>> connect_socket(Fd unconnected, Address address, std::uint16_t port) {
  sockaddr_storage target{};
  const socklen_t size = address.to_socket(port, target);
  if (!unconnected) co_return os_error("cannot connect");
  // The socket keeps its number throughout, so that a walk over the daemon's descriptors finds it.
  CO_ASSIGN(Fd twin, duplicate(unconnected.get()));
  AsyncFd socket(std::move(twin));
  if (connect(socket.get(), reinterpret_cast<sockaddr*>(&target), size) != 0 &&
      errno != EINPROGRESS) {
    co_return os_error("cannot connect");
  }
  CO_TRY(co_await socket.writable(connect_timeout));
  int code = 0;
  socklen_t code_size = sizeof code;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &code_size);
  if (code != 0) co_return error_from_code(code, "cannot connect");
  co_return unconnected;
}

void SslFree::operator()(ssl_st* ssl) const {
  SSL_free(ssl);
}

Stream::Stream(Fd socket) : socket_(std::move(socket)) {
  tune(socket_.get());
}

Result<Stream::Step> Stream::step_of_tls(int result) {
  const int code = errno;
  const int kind = SSL_get_error(ssl_.get(), result);
  if (kind == SSL_ERROR_WANT_READ) return Step::WantsRead;
  if (kind == SSL_ERROR_WANT_WRITE) return Step::WantsWrite;
  const unsigned long problem = ERR_peek_last_error();
  ERR_clear_error();
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
    return fail("its certificate is not accepted: {}", X509_verify_cert_error_string(verdict));
  }
  if (kind == SSL_ERROR_SYSCALL && code != 0) return error_from_code(code, "TLS");
  const char* reason = ERR_reason_error_string(problem);
  const bool no_protocol = ERR_GET_REASON(problem) == SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL;
  return fail(no_protocol ? Fault::Conflict : Fault::Failed, "TLS: {}",
              reason != nullptr ? reason : "the connection ended");
}

Task<Status> Stream::wait_for(Step step, Duration timeout) {
  return step == Step::WantsWrite ? socket_.writable(timeout) : socket_.readable(timeout);
}

// The buffer is on the stack, so a connection that waits holds none.
Result<Stream::Step> Stream::receive() {
  if (!socket_) return fail("the connection is closed");
  std::array<char, 64 * kib> buffer;
  size_t count = 0;
  if (ssl_) {
    forget_errors();
    if (SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count) != 1) {
      if (SSL_get_error(ssl_.get(), 0) == SSL_ERROR_ZERO_RETURN && errno != ECONNRESET)
        return Step::Ended;
      return step_of_tls(0);
    }
    drained_ = count < SSL3_RT_MAX_PLAIN_LENGTH && SSL_has_pending(ssl_.get()) == 0 &&
               BIO_pending(SSL_get_rbio(ssl_.get())) == 0;
  } else {
    const ssize_t got = ::read(socket_.get(), buffer.data(), buffer.size());
    if (got == 0) return Step::Ended;
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return Step::WantsRead;
    if (got < 0) return os_error("cannot read");
    count = static_cast<size_t>(got);
  }
  input_.append(buffer.data(), count);
  return Step::Done;
}

Task<Result<bool>> Stream::fill(Duration timeout) {
  input_.erase(0, std::exchange(consumed_, 0));
  // A read that would almost surely find nothing is left out.
  Step step = std::exchange(drained_, false) && timeout > 0ms ? Step::WantsRead : Step::Done;
  if (step == Step::Done) co_await socket_.share_time();
  for (Duration left = timeout;;) {
    if (step != Step::Done) {
      if (input_.empty() && input_.capacity() > max_idle_buffer) input_.shrink_to_fit();
      const Status ready = co_await wait_for(step, left);
      if (!ready && ready.error().kind != Fault::Timeout) co_return ready.error();
      if (!ready && since_last_write() >= timeout)
        co_return fail(Fault::Timeout, "no data for {}", format_duration(timeout));
      if (!ready) left = timeout - since_last_write();
    }
    CO_ASSIGN(step, receive());
    if (step == Step::Done || step == Step::Ended) co_return step == Step::Done;
  }
}

// Takes from `data` what it could send.
Result<Stream::Step> Stream::send(std::string_view& data) {
  if (!socket_) return fail("the connection is closed");
  size_t count = 0;
  if (ssl_) {
    forget_errors();
    if (SSL_write_ex(ssl_.get(), data.data(), data.size(), &count) != 1) return step_of_tls(0);
  } else {
    const ssize_t sent = ::write(socket_.get(), data.data(), data.size());
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return Step::WantsWrite;
    if (sent < 0) return os_error("cannot write");
    count = static_cast<size_t>(sent);
  }
  data.remove_prefix(count);
  last_write_ = std::chrono::steady_clock::now();
  return Step::Done;
}

Task<Status> Stream::write(std::string_view data, Duration timeout) {
  while (!data.empty()) {
    CO_ASSIGN(const Step step, send(data));
    if (step != Step::Done) CO_TRY(co_await wait_for(step, timeout));
  }
  co_return done;
}

Task<Status> Stream::start_tls(SslPtr ssl, Duration timeout) {
  // A buffering filter in front of the socket hands OpenSSL the bytes that were read already.
  BIO* reader = BIO_push(BIO_new(BIO_f_buffer()), BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  std::string early(input());
  consume(early.size());
  BIO_set_buffer_read_data(reader, early.data(), static_cast<long>(early.size()));
  ssl_ = std::move(ssl);
  SSL_set_bio(ssl_.get(), reader, BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (socket_) {
    forget_errors();
    const int result = SSL_do_handshake(ssl_.get());
    if (result == 1) co_return done;
    CO_ASSIGN(const Step step, step_of_tls(result));
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    const Status ready = co_await wait_for(step, std::max(left, 0ms));
    if (!ready && ready.error().kind == Fault::Timeout) {
      co_return fail(Fault::Timeout, "the TLS handshake took over {}", format_duration(timeout));
    }
    if (!ready) co_return ready;
  }
  co_return fail("the connection is closed");
}

std::string Stream::protocol() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  if (ssl_) SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return size > 0 ? std::string(reinterpret_cast<const char*>(name), size) : "";
}

bool Stream::is_quiet() {
  if (!socket_ || !input().empty()) return false;
  char byte = 0;
  if (!ssl_) return recv(socket_.get(), &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
  forget_errors();
  const int result = SSL_peek(ssl_.get(), &byte, 1);
  drained_ = result <= 0 && SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ;
  return drained_;
}

Duration Stream::since_last_write() const {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now() - last_write_);
}

void Stream::end_output() {
  if (!socket_) return;
  if (ssl_) SSL_shutdown(ssl_.get());
  shutdown(socket_.get(), SHUT_WR);
}

std::string Stream::server_name() const {
  const char* name = ssl_ ? SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name) : nullptr;
  return name != nullptr ? name : "";
}

Task<> Stream::finish() {
  if (!socket_) co_return;
  end_output();
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  std::string discarded(16 * kib, '\0');
  while (std::chrono::steady_clock::now() < deadline) {
    const auto count = co_await socket_.read(discarded.data(), discarded.size(), 1s);
    if (!count || *count == 0) break;
  }
  socket_.close();
}

void Stream::reset() {
  const linger at_once{1, 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  socket_.close();
}

Task<Result<Fd>> dial(std::vector<Address> addresses, std::uint16_t port) {
  // Where IPv6 is broken, trying it first would cost each connection a whole timeout.
  ignore(std::partition(addresses.begin(), addresses.end(), std::mem_fn(&Address::is_v4)));
  Result<Fd> socket = fail("there is no address to connect to");
  for (const Address& address : addresses) {
    Fd fresh(::socket(address.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
    socket = co_await connect_socket(std::move(fresh), address, port);
    if (socket) break;
  }
  co_return socket;
}

Result<Fd> listen_tcp(const Address& address, std::uint16_t port) {
  sockaddr_storage local{};
  const socklen_t size = address.to_socket(port, local);
  Fd fd(socket(local.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (!fd || setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd.get(), reinterpret_cast<sockaddr*>(&local), size) != 0 ||
      listen(fd.get(), SOMAXCONN) != 0) {
    return os_error("cannot listen on {} port {}", address.text(), port);
  }
  return fd;
}

}  // namespace paddock::http
