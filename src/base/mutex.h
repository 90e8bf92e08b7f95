#pragma once

#include <cstdint>
#include <optional>

#include "base/async.h"

namespace paddock {

// Lets one task of the loop at a time through, in the order in which they asked. It must outlive
// its locks and its waits.
class Mutex {
 public:
  // Held until the result is destroyed. It does not suspend if the mutex is free.
  Task<Cleanup> lock();
  std::optional<Cleanup> try_lock();
  // Whether it is held, or is being handed to a task that waits.
  bool is_locked() const { return serving_ != next_ticket_; }

 private:
  Cleanup unlocker();

  std::uint64_t next_ticket_ = 0;
  std::uint64_t serving_ = 0;
  Signal turned_;
};

}  // namespace paddock
