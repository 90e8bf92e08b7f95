#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "workspace/content.h"

namespace paddock::workspace {

// The leases and pins on a content store. Any thread may call any method, and none waits long.
class Claims {
 public:
  // Leases are numbered in order. Each notes how many writes the store had lost when it was taken.
  std::int64_t add_lease(std::int64_t losses);
  void drop_lease(std::int64_t number);
  std::int64_t next_lease();
  bool has_lease_before(std::int64_t number);
  bool has_lease_that_missed(std::int64_t losses);

  void add_pins(const std::vector<Hash>& trees);
  void drop_pins(const std::vector<Hash>& trees);
  // The second returns every tree that has been pinned at any time since the first.
  void begin_noting_pins();
  std::set<Hash> end_noting_pins();

 private:
  std::mutex mutex_;
  std::int64_t next_lease_ = 0;
  std::map<std::int64_t, std::int64_t> leases_;
  std::multiset<Hash> pinned_;
  std::optional<std::set<Hash>> noted_;
};

}  // namespace paddock::workspace
