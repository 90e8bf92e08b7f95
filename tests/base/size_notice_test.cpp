#include "base/size_notice.h"

#include "support/testing.h"

namespace paddock {
namespace {

TEST(SizeNotice, IsGivenOnceWhenLargeAndAgainWhenDoubled) {
  Scratch scratch;
  const StateFolder state = *StateFolder::at(scratch.path("state"));
  const auto notice_at = [&](std::int64_t gibibytes) {
    EXPECT_EQ(why(note_size(state, gibibytes * 1024 * 1024 * 1024)), "ok");
    return take_size_notice(state).value_or("");
  };
  EXPECT_TRUE(is_due_for_measuring(state));
  EXPECT_EQ(notice_at(4), "");
  EXPECT_FALSE(is_due_for_measuring(state));
  EXPECT_THAT(notice_at(6), testing::HasSubstr("has grown to 6.0 GiB"));
  EXPECT_FALSE(take_size_notice(state));
  EXPECT_EQ(notice_at(11), "");
  EXPECT_THAT(notice_at(12), testing::HasSubstr("12.0 GiB"));
  EXPECT_EQ(notice_at(1), "");
  EXPECT_THAT(notice_at(5), testing::HasSubstr("5.0 GiB"));
}

}  // namespace
}  // namespace paddock
