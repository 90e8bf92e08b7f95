#include "egress/own_servers.h"

#include <gtest/gtest.h>

namespace paddock::egress {
namespace {

TEST(OwnServers, AreAtLoopbackAndWildcardAddressesAlone) {
  for (const char* host : {"localhost", "a.b.localhost", "127.0.0.1", "127.255.0.9", "0.0.0.0",
                           "::1", "::", "::ffff:127.0.0.1"}) {
    EXPECT_FALSE(own_addresses(host).empty()) << host;
  }
  for (const char* host : {"notlocalhost", "localhost.example", "126.255.255.255", "128.0.0.1",
                           "0.0.0.1", "10.0.0.1", "198.18.0.1", "::2", "64:ff9b::7f00:1", ""}) {
    EXPECT_TRUE(own_addresses(host).empty()) << host;
  }
}

}  // namespace
}  // namespace paddock::egress
