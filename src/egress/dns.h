#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/async.h"
#include "store/timeline.h"

// The jail's DNS asks nobody. Each name gets an address from the capture range, whether it is
// allowed or not, and the address that a client dials gives the name back.

namespace paddock::egress {

inline constexpr std::string_view internal_host = "paddock.internal";
inline constexpr size_t max_names = 10000;

struct Question {
  std::string name;  // normalised; empty if it is not a host name
  bool wants_ipv4 = false;
  std::string echo;  // the header and the question, which begin the reply
};

// Nothing, for a packet that is not one ordinary query.
std::optional<Question> parse_question(std::string_view packet);

enum class DnsCode : std::uint8_t { Ok = 0, Failure = 2, NoSuchName = 3, Refused = 5 };
std::string make_answer(const Question& question, DnsCode code, std::optional<Address> address);

class NameTable {
 public:
  NameTable(store::Timeline& timeline, Strings names);

  // The name behind an address of the range; any other address stands for itself.
  std::string host_at(const Address& address) const;

  // Answers queries until the socket is closed.
  Task<> serve(AsyncFd& socket);

 private:
  Task<std::string> answer(Question question);

  store::Timeline& timeline_;
  Strings names_;
  std::map<std::string, size_t> numbers_;
  bool reported_full_ = false;
};

}  // namespace paddock::egress
