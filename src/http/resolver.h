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
  // The upstream proxy will resolve the name again. Then it may have no addresses here.
  bool by_proxy = false;
};

// The host's resolver, off the loop and with a short memory.
class Resolver {
 public:
  using IsProxied = std::function<bool(const std::string&)>;

  explicit Resolver(Loop& loop, IsProxied is_proxied = nullptr)
      : workers_(loop, 4), is_proxied_(std::move(is_proxied)) {}

  Task<Result<Resolution>> resolve(std::string host);

 private:
  struct Entry {
    Resolution resolution;
    std::chrono::steady_clock::time_point expiry;
  };

  Workers workers_;
  IsProxied is_proxied_;
  std::map<std::string, Entry> cache_;
};

}  // namespace paddock::http
