#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/async.h"

namespace paddock::http {

struct Resolution {
  std::vector<Address> addresses;
  std::vector<Address> own;  // this host's addresses at the time
};

// The host's resolver, off the loop and with a short memory.
class Resolver {
 public:
  explicit Resolver(Loop& loop) : workers_(loop, 4) {}

  Task<Result<Resolution>> resolve(std::string host);

 private:
  struct Entry {
    Resolution resolution;
    std::chrono::steady_clock::time_point expiry;
  };

  Workers workers_;
  std::map<std::string, Entry> cache_;
};

}  // namespace paddock::http
