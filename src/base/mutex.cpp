#include "base/mutex.h"

namespace paddock {

Task<Cleanup> Mutex::lock() {
  const std::uint64_t ticket = next_ticket_++;
  while (serving_ != ticket) co_await turned_.wait();
  co_return unlocker();
}

std::optional<Cleanup> Mutex::try_lock() {
  if (is_locked()) return std::nullopt;
  ++next_ticket_;
  return unlocker();
}

Cleanup Mutex::unlocker() {
  return Cleanup([this] {
    ++serving_;
    turned_.notify();
  });
}

}  // namespace paddock
