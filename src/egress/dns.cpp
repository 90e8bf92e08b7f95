#include "egress/dns.h"

#include <arpa/nameser.h>
#include <sys/socket.h>

#include <array>

#include "contract/events/jail.h"
#include "policy/endpoint.h"
#include "store/sandboxes.h"

namespace paddock::egress {
namespace {

constexpr std::uint32_t first_address = gateway_address + 1;

}  // namespace

std::optional<Question> parse_question(std::string_view packet) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(packet.data());
  ns_msg message{};
  ns_rr record{};
  if (ns_initparse(bytes, static_cast<int>(packet.size()), &message) != 0 ||
      ns_msg_getflag(message, ns_f_qr) != 0 || ns_msg_getflag(message, ns_f_opcode) != ns_o_query ||
      ns_msg_count(message, ns_s_qd) != 1 || ns_parserr(&message, ns_s_qd, 0, &record) != 0) {
    return std::nullopt;
  }
  const unsigned char* name_end = bytes + NS_HFIXEDSZ;
  if (ns_name_skip(&name_end, bytes + packet.size()) != 0) return std::nullopt;
  const auto name = policy::normalize_host(record.name);
  return Question{name && !Address::parse(*name) ? *name : "",
                  record.type == ns_t_a && record.rr_class == ns_c_in,
                  std::string(packet.substr(0, name_end - bytes + NS_QFIXEDSZ))};
}

std::string make_answer(const Question& question, DnsCode code, std::optional<Address> address) {
  std::string reply = question.echo;
  // An authoritative reply that keeps "recursion desired" and says "recursion available".
  reply[2] = static_cast<char>(0x84U | (static_cast<unsigned char>(reply[2]) & 1U));
  reply[3] = static_cast<char>(0x80U | static_cast<unsigned>(code));
  reply.replace(6, 6, 6, '\0');
  if (!address) return reply;
  reply[7] = 1;
  // The question's name, type A, class IN, 60 seconds, four bytes.
  using namespace std::string_view_literals;
  reply += "\xC0\x0C\x00\x01\x00\x01\x00\x00\x00\x3C\x00\x04"sv;
  return reply.append(address->bytes.begin() + 12, address->bytes.end());
}

NameTable::NameTable(store::Timeline& timeline, Strings names)
    : timeline_(timeline), names_(std::move(names)) {
  for (size_t number = 0; number < names_.size(); ++number) numbers_[names_[number]] = number;
}

std::string NameTable::host_at(const Address& address) const {
  if (address == Address::from_v4(gateway_address)) return std::string(internal_host);
  const std::uint32_t number = address.v4() - first_address;
  return address.is_v4() && number < names_.size() ? names_[number] : address.text();
}

Task<std::string> NameTable::answer(Question question) {
  const std::string& name = question.name;
  if (name.empty() || name.ends_with(".arpa")) {
    co_return make_answer(question, DnsCode::NoSuchName, std::nullopt);
  }
  if (!question.wants_ipv4) co_return make_answer(question, DnsCode::Ok, std::nullopt);
  if (name == internal_host || name == "localhost" || name.ends_with(".localhost")) {
    const std::uint32_t fixed = name == internal_host ? gateway_address : 0x7F000001;
    co_return make_answer(question, DnsCode::Ok, Address::from_v4(fixed));
  }
  if (!numbers_.contains(name)) {
    if (names_.size() >= max_names) {
      const events::Entry event = events::limit_hit({.limit = "names", .value = max_names});
      if (!std::exchange(reported_full_, true)) ignore(co_await timeline_.record(event));
      co_return make_answer(question, DnsCode::Refused, std::nullopt);
    }
    // Stored first: a client may use the address after the daemon has restarted.
    const auto number = static_cast<std::int64_t>(names_.size());
    const Status stored =
        co_await timeline_.store().call(store::add_name, timeline_.sandbox(), number, name);
    if (!stored) co_return make_answer(question, DnsCode::Failure, std::nullopt);
    numbers_[name] = names_.size();
    names_.push_back(name);
  }
  co_return make_answer(question, DnsCode::Ok, Address::from_v4(first_address + numbers_[name]));
}

Task<> NameTable::serve(AsyncFd& socket) {
  std::array<char, 1232> packet{};
  for (;;) {
    const Status ready = co_await socket.readable();
    if (!ready) co_return;
    sockaddr_storage sender{};
    auto* from = reinterpret_cast<sockaddr*>(&sender);
    socklen_t from_size = sizeof sender;
    const ssize_t size = recvfrom(socket.get(), packet.data(), packet.size(), 0, from, &from_size);
    const auto question = parse_question({packet.data(), size > 0 ? static_cast<size_t>(size) : 0});
    if (!question) continue;
    const std::string reply = co_await answer(*question);
    sendto(socket.get(), reply.data(), reply.size(), 0, from, from_size);
  }
}

}  // namespace paddock::egress
