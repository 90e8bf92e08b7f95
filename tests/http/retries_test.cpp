#include "http/retries.h"

#include "support/testing.h"

namespace paddock::http {
namespace {

Call call_with_tries(int tries) {
  return {
      .method = "POST", .destination = {true, "a.example", 443}, .target = "/x", .tries = tries};
}

Reply busy_for(Duration pause, int status = 429) {
  return {.status = status, .retry_after = pause};
}

TEST(Retries, AreOnlyForFailuresThatMayPass) {
  for (const int status : {408, 429, 500, 503}) EXPECT_TRUE(may_pass(Reply{status})) << status;
  for (const int status : {200, 302, 400, 404}) EXPECT_FALSE(may_pass(Reply{status})) << status;
  EXPECT_TRUE(may_pass(fail("cannot connect")));
  EXPECT_TRUE(may_pass(fail(Fault::Timeout, "silence")));
  EXPECT_FALSE(may_pass(fail(Fault::TooLarge, "a flood")));
  EXPECT_FALSE(may_pass(fail(Fault::Denied, "a private address")));
}

TEST(Retries, PauseLongerEachTimeUntilTheTriesAreUsedUp) {
  const Call call = call_with_tries(3);
  EXPECT_EQ(pause_before_retry(call, 1, Reply{503}, 0s), 1s);
  EXPECT_EQ(pause_before_retry(call, 2, Reply{503}, 0s), 2s);
  EXPECT_EQ(pause_before_retry(call, 3, Reply{503}, 0s), std::nullopt);
  EXPECT_EQ(pause_before_retry(call, 1, Reply{200}, 0s), std::nullopt);
  EXPECT_EQ(pause_before_retry(call_with_tries(1000), 999, Reply{503}, 0s), 30s);
}

TEST(Retries, WaitOutAShortHoldAndEndAtALongOne) {
  EXPECT_EQ(pause_before_retry(call_with_tries(3), 1, Reply{429}, 30s), 30s);
  EXPECT_EQ(pause_before_retry(call_with_tries(3), 1, Reply{429}, 31s), std::nullopt);
}

TEST(Retries, AHoldIsForOneAccountAtOneUrlAndForAnHourAtMost) {
  const Holds::Time now;
  const Call call = call_with_tries(1);
  Holds holds;
  holds.note(call, busy_for(90s, 200), now);
  EXPECT_EQ(holds.left(call, now), 0s);

  holds.note(call, busy_for(90s), now);
  EXPECT_EQ(holds.left(call, now + 30s), 60s);
  EXPECT_EQ(holds.left(call, now + 90s), 0s);
  Call elsewhere = call;
  elsewhere.target = "/y";
  EXPECT_EQ(holds.left(elsewhere, now), 0s);
  Call anothers = call;
  anothers.account = "another";
  EXPECT_EQ(holds.left(anothers, now), 0s);

  holds.note(call, busy_for(24h, 503), now);
  EXPECT_EQ(holds.left(call, now), 1h);
}

}  // namespace
}  // namespace paddock::http
