#include "api/own_sockets.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock::api {
namespace {

Result<SocketName> name_by(int (*ask)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* generic = reinterpret_cast<sockaddr*>(&storage);
  if (ask(socket, generic, &size) != 0) return os_error("cannot tell a socket's address");
  const auto address = Address::from_socket(generic);
  if (!address) return fail("that is not an Internet socket");
  // Both families keep the port in the same place.
  return SocketName{*address, ntohs(reinterpret_cast<sockaddr_in*>(&storage)->sin_port)};
}

// Zero where the kernel does not tell.
std::uint64_t network_of(int socket) {
  std::uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  return getsockopt(socket, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

Result<Fd> datagram_socket(int family) {
  Fd made(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!made) return os_error("cannot check where the client is");
  return made;
}

// Connecting a datagram socket sends nothing, and shows the address that the host would send from.
Result<bool> is_of_this_host(const SocketName& name) {
  sockaddr_storage target{};
  const socklen_t size = name.address.to_socket(name.port, target);
  ASSIGN(const Fd probe, datagram_socket(target.ss_family));
  if (connect(probe.get(), reinterpret_cast<sockaddr*>(&target), size) != 0) return false;
  ASSIGN(const SocketName source, name_by(getsockname, probe.get()));
  return source.address == name.address;
}

// As /proc/net/tcp writes it, from the address's byte `first`.
std::string table_form(const SocketName& name, size_t first) {
  std::string text;
  for (size_t at = first; at < name.address.bytes.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &name.address.bytes[at], sizeof word);
    text += fmt::format("{:08X}", word);
  }
  return fmt::format("{}:{:04X}", text, name.port);
}

bool is_held_open(const std::string& table_file, const std::string& local) {
  constexpr size_t inode_column = 9;
  const auto table = read_file(table_file, 256 * mib);
  if (!table) return false;
  for (const std::string& line : split(*table, "\n")) {
    if (!contains(line, local)) continue;
    const Strings columns = split(line, " ");
    if (columns.size() > inode_column && columns[1] == local && columns[inode_column] != "0")
      return true;
  }
  return false;
}

// Whether a process still holds the client's end of a connection within this host. Nothing if the
// kernel does not say, as for an end that is gone altogether.
std::optional<bool> ask_if_held(const SocketName& client, const SocketName& server) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 request;
  } question{};
  question.header = {sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0};
  question.request.sdiag_family = client.address.is_v4() ? AF_INET : AF_INET6;
  question.request.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = question.request.id;
  id.idiag_sport = htons(client.port);
  id.idiag_dport = htons(server.port);
  const size_t first = client.address.is_v4() ? 12 : 0;
  std::memcpy(id.idiag_src, &client.address.bytes[first], sizeof id.idiag_src - first);
  std::memcpy(id.idiag_dst, &server.address.bytes[first], sizeof id.idiag_dst - first);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg found;
  } answer{};
  const Fd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || send(kernel.get(), &question, sizeof question, 0) < 0 ||
      recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // In these two states it is another socket, which has taken the port since.
  const int state = answer.found.idiag_state;
  return answer.found.idiag_inode != 0 && state != TCP_LISTEN && state != TCP_SYN_SENT;
}

Error client_has_gone() {
  return fail(Fault::Denied, "the client has closed its connection, and may have been a jail");
}

}  // namespace

Result<SocketName> SocketName::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address = Address::parse(host);
  const std::int64_t port = parse_number(text.substr(colon + 1)).value_or(0);
  if (!address || port < 1 || port > UINT16_MAX)
    return fail(Fault::Invalid, "Paddock-Client must be IP:PORT");
  return SocketName{*address, static_cast<std::uint16_t>(port)};
}

Result<SocketName> SocketName::of_peer(int socket) {
  return name_by(getpeername, socket);
}

Status check_not_own(const SocketName& client) {
  ASSIGN(const Fd sample, datagram_socket(AF_INET));
  const std::uint64_t here = network_of(sample.get());
  const Strings descriptors = list_folder("/proc/self/fd");
  if (descriptors.empty()) return fail("cannot check where the client is");
  for (const std::string& number : descriptors) {
    const auto socket = static_cast<int>(parse_number(number).value_or(-1));
    // The daemon also holds sockets inside the jails' networks, whose addresses mean nothing here.
    if (const auto name = name_by(getsockname, socket);
        name && *name == client && network_of(socket) == here) {
      return fail(Fault::Denied, "the daemon takes no commands from a jail");
    }
  }
  return done;
}

Status check_open_and_not_own(const SocketName& client) {
  TRY(check_not_own(client));
  ASSIGN(const bool local, is_of_this_host(client));
  if (!local) return done;
  if ((client.address.is_v4() && is_held_open("/proc/self/net/tcp", table_form(client, 12))) ||
      is_held_open("/proc/self/net/tcp6", table_form(client, 0))) {
    return check_not_own(client);  // the port may have been taken again in between
  }
  return client_has_gone();
}

Status check_peer_open_and_not_own(int socket) {
  ASSIGN(const SocketName client, SocketName::of_peer(socket));
  ASSIGN(const SocketName server, name_by(getsockname, socket));
  TRY(check_not_own(client));
  const std::optional<bool> held = ask_if_held(client, server);
  if (!held) return check_open_and_not_own(client);
  if (*held) return done;
  return client_has_gone();
}

}  // namespace paddock::api
