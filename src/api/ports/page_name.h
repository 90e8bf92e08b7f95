#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace paddock::api::ports {

// The host name of one port of one sandbox: PORT-ID.DOMAIN, or PORT-ID.KEY.DOMAIN where knowing the
// name is to be enough.
struct PageName {
  std::uint16_t port = 0;
  std::string sandbox;  // its id
  std::string key;

  // From a Host header, whose own port does not count. Nothing for any other name, for another
  // spelling of the port, and beyond the 260 bytes that a name with a port can have.
  static std::optional<PageName> parse(std::string_view host, std::string_view domain);
  std::string beneath(std::string_view domain) const;
};

}  // namespace paddock::api::ports
