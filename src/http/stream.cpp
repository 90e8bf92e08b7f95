#include "http/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace paddock::http {
namespace {

constexpr Duration connect_timeout = 10s;

void send_promptly(int fd) {
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

Task<Result<Fd>> connect_socket(Fd unconnected, Address address, std::uint16_t port) {
  sockaddr_storage target{};
  const socklen_t size = address.to_socket(port, target);
  AsyncFd socket(std::move(unconnected));
  if (!socket || (connect(socket.get(), reinterpret_cast<sockaddr*>(&target), size) != 0 &&
                  errno != EINPROGRESS)) {
    co_return os_error("cannot connect");
  }
  CO_TRY(co_await socket.writable(connect_timeout));
  int code = 0;
  socklen_t code_size = sizeof code;
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &code_size);
  if (code != 0) co_return error_from_code(code, "cannot connect");
  co_return duplicate(socket.get());
}

void SslFree::operator()(ssl_st* ssl) const {
  SSL_free(ssl);
}

Stream::Stream(Fd socket) : socket_(std::move(socket)) {
  send_promptly(socket_.get());
}

Task<Status> Stream::wait_for_tls(int result, Duration timeout) {
  const int kind = SSL_get_error(ssl_.get(), result);
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  if (kind == SSL_ERROR_WANT_READ) co_return co_await socket_.readable(timeout);
  if (kind == SSL_ERROR_WANT_WRITE) co_return co_await socket_.writable(timeout);
  co_return fail("TLS: {}", reason != nullptr ? reason : "the connection ended");
}

Task<Result<size_t>> Stream::receive(char* buffer, size_t size, Duration timeout) {
  if (!ssl_) co_return co_await socket_.read(buffer, size, timeout);
  co_await socket_.share_time();
  while (socket_) {
    size_t count = 0;
    ERR_clear_error();
    if (SSL_read_ex(ssl_.get(), buffer, size, &count) == 1) co_return count;
    if (SSL_get_error(ssl_.get(), 0) == SSL_ERROR_ZERO_RETURN) co_return size_t{0};
    CO_TRY(co_await wait_for_tls(0, timeout));
  }
  co_return fail("the connection is closed");
}

Task<Result<bool>> Stream::fill(Duration timeout) {
  input_.erase(0, std::exchange(consumed_, 0));
  std::string piece(read_size_, '\0');
  CO_ASSIGN(const size_t count, co_await receive(piece.data(), piece.size(), timeout));
  input_.append(piece, 0, count);
  // An idle connection holds little memory, and a busy one makes few calls.
  read_size_ = std::clamp(count * 2, 4 * kib, 64 * kib);
  co_return count > 0;
}

Task<Status> Stream::write(std::string_view data, Duration timeout) {
  if (!ssl_) co_return co_await socket_.write(data, timeout);
  while (!data.empty()) {
    if (!socket_) co_return fail("the connection is closed");
    size_t count = 0;
    ERR_clear_error();
    if (SSL_write_ex(ssl_.get(), data.data(), data.size(), &count) == 1) {
      data.remove_prefix(count);
    } else {
      CO_TRY(co_await wait_for_tls(0, timeout));
    }
  }
  co_return done;
}

Task<Status> Stream::accept_tls(SslPtr ssl, Duration timeout) {
  // A buffering filter in front of the socket hands OpenSSL the bytes that were read already.
  BIO* reader = BIO_push(BIO_new(BIO_f_buffer()), BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  std::string early(input());
  consume(early.size());
  BIO_set_buffer_read_data(reader, early.data(), static_cast<long>(early.size()));
  ssl_ = std::move(ssl);
  SSL_set_bio(ssl_.get(), reader, BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  for (;;) {
    ERR_clear_error();
    const int result = SSL_accept(ssl_.get());
    if (result == 1) co_return done;
    CO_TRY(co_await wait_for_tls(result, timeout));
  }
}

std::string Stream::server_name() const {
  const char* name = ssl_ ? SSL_get_servername(ssl_.get(), TLSEXT_NAMETYPE_host_name) : nullptr;
  return name != nullptr ? name : "";
}

Task<> Stream::finish() {
  if (!socket_) co_return;
  if (ssl_) SSL_shutdown(ssl_.get());
  shutdown(socket_.get(), SHUT_WR);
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
