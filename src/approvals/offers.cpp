#include "approvals/offers.h"

namespace paddock::approvals {
namespace {

constexpr size_t max_offered_hosts = 200;

}  // namespace

Cleanup Offers::show_with(std::function<bool()> has_audience, std::function<void()> changed) {
  has_audience_ = std::move(has_audience);
  changed_ = std::move(changed);
  return Cleanup([this] {
    has_audience_ = nullptr;
    changed_ = nullptr;
  });
}

bool Offers::may_offer_another() {
  if (!has_audience_ || !has_audience_() || ends_.size() >= max_offered_hosts) return false;
  while (!recent_.empty() && recent_.front() + 1min <= Clock::now()) recent_.pop_front();
  return recent_.size() < pace_.per_minute;
}

Task<> Offers::offer(std::string host, Cancellation& abandoned) {
  if (!ends_.contains(host)) {
    if (!may_offer_another()) co_return;
    recent_.push_back(Clock::now());
    ends_[host] = Clock::now() + pace_.wait;
    changed_();
  }
  const Clock::time_point& end = ends_.at(host);
  if (Clock::now() >= end) co_return;
  const Cleanup watching = abandoned.on_cancel([this] { moved_.notify(); });
  while (!abandoned.cancelled() && Clock::now() < end)
    co_await moved_.wait(std::chrono::ceil<Duration>(end - Clock::now()));
  if (changed_) changed_();
}

void Offers::set_deciding(bool deciding) {
  const Clock::time_point now = Clock::now();
  for (auto& [host, end] : ends_) {
    if (now < end) end = deciding ? now + pace_.deciding : now;
  }
  moved_.notify();
}

Strings Offers::waiting() const {
  Strings hosts;
  for (const auto& [host, end] : ends_) {
    if (Clock::now() < end) hosts.push_back(host);
  }
  return hosts;
}

}  // namespace paddock::approvals
