#include "server/exposition.h"

#include <gtest/gtest.h>

namespace paddock::server {
namespace {

TEST(Exposition, NoTextLeavesItsLabel) {
  Exposition out;
  out.gauge("g", "Help.").sample("name", "plain", 1);
  out.sample("name", "a\"} 9\ng\\", 2);
  out.sample("name", "\xff", 3);
  EXPECT_EQ(out.text(), R"(# HELP g Help.
# TYPE g gauge
g{name="plain"} 1
g{name="a\"} 9\\ng\\"} 2
g{name="\\xff"} 3
)");
}

}  // namespace
}  // namespace paddock::server
