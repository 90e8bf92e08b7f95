#include "http/resolver.h"

#include <ifaddrs.h>
#include <netdb.h>

namespace paddock::http {
namespace {

constexpr Duration cache_time = 30s;
constexpr size_t max_cached = 4096;
constexpr size_t threads_for_one = 4;

}  // namespace

Result<Resolution> look_up(const std::string& host) {
  Resolution resolution;
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), nullptr, &hints, &found); code != 0) {
    return fail("cannot resolve {}: {}", host, gai_strerror(code));
  }
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = Address::from_socket(entry->ai_addr)) {
      resolution.addresses.push_back(*address);
    }
  }
  freeaddrinfo(found);

  ifaddrs* interfaces = nullptr;
  if (getifaddrs(&interfaces) != 0) return os_error("cannot list this host's addresses");
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
    if (const auto address = Address::from_socket(entry->ifa_addr)) {
      resolution.own.push_back(*address);
    }
  }
  freeifaddrs(interfaces);
  return resolution;
}

Task<Result<Resolution>> Resolver::resolve(std::string host, const void* asker,
                                           const Cancellation* abandoned) {
  auto now = std::chrono::steady_clock::now();
  for (;; now = std::chrono::steady_clock::now()) {
    if (const auto known = cache_.find(host); known != cache_.end() && known->second.expiry > now)
      co_return known->second.resolution;
    if (under_way_[asker] < threads_for_one) break;
    co_await finished_.wait();
    if (abandoned != nullptr && abandoned->cancelled()) co_return fail("the client went away");
  }
  ++under_way_[asker];
  const auto work = [&] { return look_up(host); };
  const Result<Resolution> found = co_await workers_.run(work);
  if (--under_way_[asker] == 0) under_way_.erase(asker);
  finished_.notify();
  const bool by_proxy = is_proxied_ && is_proxied_(host);
  if (!found && !by_proxy) co_return found.error();
  Resolution resolution = found ? *found : Resolution();
  resolution.by_proxy = by_proxy;
  if (cache_.size() >= max_cached) cache_.clear();
  cache_[host] = {resolution, now + cache_time};
  co_return resolution;
}

}  // namespace paddock::http
