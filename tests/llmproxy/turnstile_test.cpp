#include "llmproxy/turnstile.h"

#include "base/text.h"
#include "support/testing.h"

namespace paddock::llmproxy {
namespace {

using Clock = std::chrono::steady_clock;

Task<> pass(Turnstile& turnstile, const Cancellation& abandoned, Strings& log,
            std::vector<Clock::time_point>& entered) {
  const auto turn = co_await turnstile.enter(abandoned);
  log.push_back(why(turn));
  if (!turn) co_return;
  entered.push_back(Clock::now());
  co_await sleep_for(50ms);
  log.emplace_back("left");
}

Task<> until_it_has(const Strings& log, size_t entries) {
  while (log.size() < entries) co_await sleep_for(1ms);
}

TEST(Turnstile, LetsOneInAtATimeAndRestsAsLongAsItTook) {
  Loop loop;
  Turnstile turnstile;
  Cancellation gone;
  gone.cancel();
  const Cancellation present;
  Strings log;
  std::vector<Clock::time_point> entered;
  loop.spawn(pass(turnstile, present, log, entered));
  loop.spawn(pass(turnstile, gone, log, entered));
  loop.spawn(pass(turnstile, present, log, entered));
  loop.run(until_it_has(log, 5));
  ASSERT_THAT(log, ElementsAre("ok", "left", "the client went away", "ok", "left"));
  EXPECT_GE(entered[1] - entered[0], 98ms);
}

}  // namespace
}  // namespace paddock::llmproxy
