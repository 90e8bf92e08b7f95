#include "jail/channel.h"

#include "base/units.h"
#include "base/unix_socket.h"
#include "support/testing.h"

namespace paddock::jail {
namespace {

TEST(Inbox, GivesUpOnAMessageThatNeverEnds) {
  auto pair = make_socket_pair();
  Inbox inbox;
  const std::string piece(16 * kib, '\xff');
  size_t taken = 0;
  for (; taken < 100 * mib; taken += piece.size()) {
    ASSERT_TRUE(write_all(pair->write.get(), piece));
    if (!inbox.receive(pair->read.get())) break;
    ASSERT_FALSE(inbox.next());
  }
  EXPECT_EQ(taken, 64 * mib);
}

}  // namespace
}  // namespace paddock::jail
