#include "egress/rate_meter.h"

#include <algorithm>

namespace paddock::egress {

std::deque<RateMeter::Time>& RateMeter::uses_of(const policy::RateLimit& limit) {
  return uses_[{limit.rule.text(), limit.rate}];
}

std::optional<RateMeter::Excess> RateMeter::take(const Charge& charge) {
  std::optional<Excess> excess;
  for (const policy::RateLimit& limit : charge.limits) {
    std::deque<Time>& uses = uses_of(limit);
    while (!uses.empty() && uses.front() + limit.rate.window <= charge.time) uses.pop_front();
    if (std::ssize(uses) < limit.rate.count) continue;
    const auto wait =
        std::chrono::ceil<std::chrono::seconds>(uses.front() + limit.rate.window - charge.time);
    if (!excess || wait > excess->wait) excess = Excess{limit, wait};
  }
  if (excess) return excess;
  for (const policy::RateLimit& limit : charge.limits) uses_of(limit).push_back(charge.time);
  return std::nullopt;
}

void RateMeter::give_back(const Charge& charge) {
  for (const policy::RateLimit& limit : charge.limits) {
    std::deque<Time>& uses = uses_of(limit);
    const auto use = std::ranges::lower_bound(uses, charge.time);
    if (use != uses.end() && *use == charge.time) uses.erase(use);
  }
}

}  // namespace paddock::egress
