// What keeps one jail from using up what all of them share.

#include <poll.h>

#include "base/unix_socket.h"
#include "http/allowance.h"
#include "http/pool.h"
#include "http/resolver.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

TEST(Allowance, IsFreeAgainOnceTheBodyThatHeldItIsGone) {
  const Allowance memory(10, fail("used up"));
  Allowance::Share first(memory);
  Allowance::Share second(memory);
  EXPECT_EQ(why(first.add(6)), "ok");
  auto body = held_body("sixsix", std::move(first));
  EXPECT_EQ(why(second.add(5)), "used up");
  EXPECT_EQ(why(second.add(4)), "ok");
  body.reset();
  EXPECT_EQ(why(second.add(6)), "ok");
  EXPECT_EQ(why(second.add(1)), "used up");
}

TEST(Pool, ClosesAnOwnersOldestConnectionPastItsShare) {
  Loop loop;
  Pool pool(loop);
  std::vector<Fd> servers;
  const auto keep = [&](const std::string& key) {
    auto pair = make_socket_pair();
    servers.push_back(std::move(pair->write));
    pool.keep(key, {std::make_shared<Stream>(std::move(pair->read))}, max_rest);
  };
  const auto is_closed = [&](size_t n) { return wait_until_ready(servers[n].get(), POLLIN, 0); };
  keep("other host");
  for (int n = 0; n < 256; ++n) keep(fmt::format("greedy host{:03}", n));
  EXPECT_FALSE(is_closed(1));
  keep("greedy last");
  EXPECT_TRUE(is_closed(1));
  EXPECT_FALSE(is_closed(2));
  EXPECT_TRUE(pool.take("other host"));
  EXPECT_TRUE(pool.take("greedy last"));
}

Task<> look_up(Resolver& resolver, size_t n, const Cancellation& abandoned, Strings& outcomes) {
  // An address resolves to itself, and nobody is asked.
  const std::string host = fmt::format("127.0.0.{}", n + 1);
  outcomes[n] = why(co_await resolver.resolve(host, &resolver, &abandoned));
}

Task<> until_all_are_in(const Strings& outcomes) {
  while (contains(outcomes, "")) co_await sleep_for(1ms);
}

TEST(Resolver, DropsTheWaitingNamesOfAClientThatHasGone) {
  Loop loop;
  Resolver resolver(loop);
  Cancellation gone;
  gone.cancel();
  const Cancellation present;
  Strings outcomes(200);
  for (size_t n = 0; n < outcomes.size(); ++n)
    loop.spawn(look_up(resolver, n, n % 2 == 0 ? gone : present, outcomes));
  loop.run(until_all_are_in(outcomes));
  EXPECT_THAT(outcomes, testing::Contains("the client went away"));
  for (size_t n = 1; n < outcomes.size(); n += 2) EXPECT_EQ(outcomes[n], "ok");
}

}  // namespace
}  // namespace paddock::http
