#include "jail/network.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include <functional>
#include <memory>
#include <span>

#include "base/address.h"

namespace paddock::jail {
namespace {

constexpr int loopback_index = 1;

// Netlink requests that go to the kernel in one write.
class Batch {
 public:
  template <class Header>
  void request(int type, int flags, Header header, const std::function<void()>& attributes) {
    message_.reset(nlmsg_alloc_simple(type, NLM_F_REQUEST | flags));
    if (!message_) panic("out of memory");
    nlmsg_append(message_.get(), &header, sizeof header, NLMSG_ALIGNTO);
    attributes();
    const nlmsghdr* built = nlmsg_hdr(message_.get());
    bytes_.append(reinterpret_cast<const char*>(built), built->nlmsg_len);
    if ((flags & NLM_F_ACK) != 0) ++acknowledgements_;
  }

  void number(int type, std::uint32_t value) { nla_put_u32(message_.get(), type, htonl(value)); }
  void text(int type, const char* value) { nla_put_string(message_.get(), type, value); }
  void bytes(int type, std::string_view value) {
    nla_put(message_.get(), type, static_cast<int>(value.size()), value.data());
  }
  void nest(int type, const std::function<void()>& inner) {
    nlattr* start = nla_nest_start(message_.get(), type);
    inner();
    nla_nest_end(message_.get(), start);
  }

  // Returns the socket once the kernel has accepted every request. Fault::NotFound means
  // that the kernel lacks the feature.
  Result<Fd> send(int protocol, std::string_view attempt) {
    const std::unique_ptr<nl_sock, decltype(&nl_socket_free)> socket(nl_socket_alloc(),
                                                                     nl_socket_free);
    if (!socket) panic("out of memory");
    nl_socket_disable_seq_check(socket.get());
    int result = nl_connect(socket.get(), protocol);
    if (result >= 0) result = nl_sendto(socket.get(), bytes_.data(), bytes_.size());
    for (int i = 0; i < acknowledgements_ && result >= 0; ++i)
      result = nl_wait_for_ack(socket.get());
    if (result < 0) {
      const bool missing = result == -NLE_PROTO_MISMATCH || result == -NLE_OPNOTSUPP ||
                           result == -NLE_OBJ_NOTFOUND || result == -NLE_AF_NOSUPPORT;
      return fail(missing ? Fault::NotFound : Fault::Failed, "cannot {}: {}", attempt,
                  nl_geterror(result));
    }
    return duplicate(nl_socket_get_fd(socket.get()));
  }

 private:
  std::unique_ptr<nl_msg, decltype(&nlmsg_free)> message_{nullptr, nlmsg_free};
  std::string bytes_;
  int acknowledgements_ = 0;
};

std::string big_endian(std::uint32_t value) {
  const std::uint32_t swapped = htonl(value);
  return {reinterpret_cast<const char*>(&swapped), sizeof swapped};
}

// On loopback, an address makes its whole prefix local.
Status raise_loopback() {
  Batch batch;
  batch.request(RTM_NEWLINK, NLM_F_ACK,
                ifinfomsg{.ifi_index = loopback_index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP},
                [] {});
  batch.request(RTM_NEWADDR, NLM_F_ACK | NLM_F_CREATE,
                ifaddrmsg{AF_INET, capture_prefix_bits, 0, RT_SCOPE_UNIVERSE, loopback_index},
                [&] { batch.number(IFA_LOCAL, gateway_address); });
  TRY(batch.send(NETLINK_ROUTE, "raise the loopback interface"));
  return done;
}

Status add_routes(std::span<const Route> routes) {
  // The acknowledgements of one batch must fit the socket's buffer.
  constexpr size_t batch_size = 32;
  for (size_t at = 0; at < routes.size(); at += batch_size) {
    Batch batch;
    for (const Route& route : routes.subspan(at, std::min(batch_size, routes.size() - at))) {
      const rtmsg header{.rtm_family = AF_INET,
                         .rtm_dst_len = route.prefix_bits,
                         .rtm_table = RT_TABLE_LOCAL,
                         .rtm_protocol = RTPROT_STATIC,
                         .rtm_scope = RT_SCOPE_HOST,
                         .rtm_type = RTN_LOCAL};
      batch.request(RTM_NEWROUTE, NLM_F_ACK | NLM_F_CREATE | NLM_F_APPEND, header, [&] {
        batch.number(RTA_DST, route.network);
        batch.number(RTA_OIF, ntohl(loopback_index));  // this one is in host order
      });
    }
    TRY(batch.send(NETLINK_ROUTE, "route the addresses that the rules name"));
  }
  return done;
}

// ip daddr != 127.0.0.0/8 ip daddr != 198.18.0.1 meta l4proto tcp dnat to :443
// The gateway's address is the one that the agent's own servers find on their interface.
void write_capture_rule(Batch& batch) {
  const auto expression = [&](const char* name, const std::function<void()>& fields) {
    batch.nest(NFTA_LIST_ELEM, [&] {
      batch.text(NFTA_EXPR_NAME, name);
      batch.nest(NFTA_EXPR_DATA, fields);
    });
  };
  const auto data = [&](int type, std::string_view value) {
    batch.nest(type, [&] { batch.bytes(NFTA_DATA_VALUE, value); });
  };
  const auto compare = [&](nft_cmp_ops operation, std::string_view value) {
    expression("cmp", [&] {
      batch.number(NFTA_CMP_SREG, NFT_REG_1);
      batch.number(NFTA_CMP_OP, operation);
      data(NFTA_CMP_DATA, value);
    });
  };
  expression("payload", [&] {
    batch.number(NFTA_PAYLOAD_DREG, NFT_REG_1);
    batch.number(NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER);
    batch.number(NFTA_PAYLOAD_OFFSET, 16);
    batch.number(NFTA_PAYLOAD_LEN, 4);
  });
  compare(NFT_CMP_NEQ, big_endian(INADDR_LOOPBACK).substr(0, 1));
  compare(NFT_CMP_NEQ, big_endian(gateway_address));
  expression("meta", [&] {
    batch.number(NFTA_META_DREG, NFT_REG_1);
    batch.number(NFTA_META_KEY, NFT_META_L4PROTO);
  });
  compare(NFT_CMP_EQ, big_endian(IPPROTO_TCP).substr(3));
  expression("immediate", [&] {
    batch.number(NFTA_IMMEDIATE_DREG, NFT_REG_1);
    data(NFTA_IMMEDIATE_DATA, big_endian(443).substr(2));
  });
  expression("nat", [&] {
    batch.number(NFTA_NAT_TYPE, NFT_NAT_DNAT);
    batch.number(NFTA_NAT_FAMILY, NFPROTO_IPV4);
    batch.number(NFTA_NAT_REG_PROTO_MIN, NFT_REG_1);
  });
}

Result<Fd> capture_all_ports() {
  Batch batch;
  const nfgenmsg boundary{AF_UNSPEC, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)};
  const auto create = [&](int type, const std::function<void()>& attributes) {
    batch.request((NFNL_SUBSYS_NFTABLES << 8) | type, NLM_F_ACK | NLM_F_CREATE,
                  nfgenmsg{NFPROTO_IPV4, NFNETLINK_V0, 0}, attributes);
  };
  batch.request(NFNL_MSG_BATCH_BEGIN, 0, boundary, [] {});
  create(NFT_MSG_NEWTABLE, [&] { batch.text(NFTA_TABLE_NAME, "paddock"); });
  create(NFT_MSG_NEWCHAIN, [&] {
    batch.text(NFTA_CHAIN_TABLE, "paddock");
    batch.text(NFTA_CHAIN_NAME, "capture");
    batch.text(NFTA_CHAIN_TYPE, "nat");
    batch.nest(NFTA_CHAIN_HOOK, [&] {
      batch.number(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
      batch.number(NFTA_HOOK_PRIORITY, 0);
    });
  });
  create(NFT_MSG_NEWRULE, [&] {
    batch.text(NFTA_RULE_TABLE, "paddock");
    batch.text(NFTA_RULE_CHAIN, "capture");
    batch.nest(NFTA_RULE_EXPRESSIONS, [&] { write_capture_rule(batch); });
  });
  batch.request(NFNL_MSG_BATCH_END, 0, boundary, [] {});
  return batch.send(NETLINK_NETFILTER,
                    "capture ports other than 80 and 443, which needs the nft_nat and "
                    "nft_chain_nat kernel modules");
}

Result<Fd> open_port(int type, std::uint32_t address, std::uint16_t port) {
  sockaddr_storage local{};
  const socklen_t size = Address::from_v4(address).to_socket(port, local);
  Fd fd(socket(AF_INET, type | SOCK_CLOEXEC, 0));
  if (!fd || bind(fd.get(), reinterpret_cast<sockaddr*>(&local), size) != 0 ||
      (type == SOCK_STREAM && listen(fd.get(), SOMAXCONN) != 0)) {
    return os_error("cannot listen on port {} of the jail", port);
  }
  return fd;
}

}  // namespace

Result<Sockets> set_up_network(const Spec& spec) {
  TRY(raise_loopback());
  TRY(add_routes(spec.routes));
  Sockets sockets;
  ASSIGN(sockets.dns, open_port(SOCK_DGRAM, gateway_address, 53));
  for (const std::uint16_t port : {80, 443}) {
    ASSIGN(Fd listener, open_port(SOCK_STREAM, INADDR_ANY, port));
    sockets.listeners.push_back(std::move(listener));
  }
  for (const std::uint16_t port : spec.forwarded_ports) {
    if (port == 80 || port == 443) continue;
    ASSIGN(Fd listener, open_port(SOCK_STREAM, INADDR_LOOPBACK, port));
    sockets.listeners.push_back(std::move(listener));
  }
  auto netfilter = capture_all_ports();
  if (netfilter) {
    sockets.netfilter = std::move(*netfilter);
  } else if (spec.capture_all_ports || netfilter.error().kind != Fault::NotFound) {
    return Error{netfilter.error().message};
  }
  return sockets;
}

}  // namespace paddock::jail
