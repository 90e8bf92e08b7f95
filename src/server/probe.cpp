#include "server/probe.h"

namespace paddock::server {
namespace {

constexpr Duration between_looks = 100ms;

}  // namespace

std::uint64_t Probe::ask() {
  if (ended_ > 0 && Clock::now() - ended_at_ < good_for_) return ended_;
  wanted_ = (good_for_ > 0ms ? ended_ : begun_) + 1;
  if (!std::exchange(is_looking_, true)) loop_.spawn(look_while_wanted());
  return wanted_;
}

Task<Status> Probe::answer(std::uint64_t look, Clock::time_point deadline) {
  while (ended_ < look) {
    const auto left = std::chrono::ceil<Duration>(deadline - Clock::now());
    if (left <= 0ms) co_return fail("it does not answer");
    co_await changed_.wait(left);
  }
  co_return outcome_;
}

Task<> Probe::look_while_wanted() {
  while (ended_ < wanted_) {
    const auto early = std::chrono::ceil<Duration>(began_at_ + between_looks - Clock::now());
    if (early > 0ms) co_await sleep_for(early);
    ++begun_;
    began_at_ = Clock::now();
    outcome_ = co_await look_();
    ended_ = begun_;
    ended_at_ = Clock::now();
    changed_.notify();
  }
  is_looking_ = false;
}

}  // namespace paddock::server
