#include "workspace/objects/claims.h"

#include <algorithm>

namespace paddock::workspace {

std::int64_t Claims::add_lease(std::int64_t losses) {
  const std::lock_guard lock(mutex_);
  leases_[next_lease_] = losses;
  return next_lease_++;
}

void Claims::drop_lease(std::int64_t number) {
  const std::lock_guard lock(mutex_);
  leases_.erase(number);
}

std::int64_t Claims::next_lease() {
  const std::lock_guard lock(mutex_);
  return next_lease_;
}

bool Claims::has_lease_before(std::int64_t number) {
  const std::lock_guard lock(mutex_);
  return !leases_.empty() && leases_.begin()->first < number;
}

bool Claims::has_lease_that_missed(std::int64_t losses) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(leases_, [&](const auto& lease) { return lease.second < losses; });
}

void Claims::add_pins(const std::vector<Hash>& trees) {
  const std::lock_guard lock(mutex_);
  pinned_.insert(trees.begin(), trees.end());
  if (noted_) noted_->insert(trees.begin(), trees.end());
}

void Claims::drop_pins(const std::vector<Hash>& trees) {
  const std::lock_guard lock(mutex_);
  for (const Hash& tree : trees) pinned_.erase(pinned_.find(tree));
}

void Claims::begin_noting_pins() {
  const std::lock_guard lock(mutex_);
  noted_.emplace(pinned_.begin(), pinned_.end());
}

std::set<Hash> Claims::end_noting_pins() {
  const std::lock_guard lock(mutex_);
  return std::exchange(noted_, std::nullopt).value_or(std::set<Hash>());
}

}  // namespace paddock::workspace
