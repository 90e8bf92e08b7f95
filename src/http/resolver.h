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

// Asks the host's resolver, and blocks.
Result<Resolution> look_up(const std::string& host);

// The host's resolver, off the loop and with a short memory.
class Resolver {
 public:
  using IsProxied = std::function<bool(const std::string&)>;

  explicit Resolver(Loop& loop, IsProxied is_proxied = nullptr)
      : workers_(loop, 16), is_proxied_(std::move(is_proxied)) {}

  // One `asker` has only a few of the threads at a time, so its slow names hold up no other. A name
  // that is `abandoned` while it waits for one is not looked up.
  Task<Result<Resolution>> resolve(std::string host, const void* asker = nullptr,
                                   const Cancellation* abandoned = nullptr);

 private:
  struct Entry {
    Resolution resolution;
    std::chrono::steady_clock::time_point expiry;
  };

  Workers workers_;
  IsProxied is_proxied_;
  std::map<std::string, Entry> cache_;
  std::map<const void*, size_t> under_way_;
  Signal finished_;
};

}  // namespace paddock::http
