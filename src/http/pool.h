#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "http/http2.h"

namespace paddock::http {

inline constexpr Duration max_rest = 60s;

// One of the two.
struct Link {
  std::shared_ptr<Stream> http1;
  std::shared_ptr<Http2Session> http2;
};

// Connections to servers that can carry another request. It lives as long as the loop.
// The first word of a key names its owner.
class Pool {
 public:
  explicit Pool(Loop& loop) : loop_(loop) {}

  // An HTTP/1.1 connection leaves the pool, and an HTTP/2 one stays for others to share.
  std::optional<Link> take(const std::string& key);
  void keep(const std::string& key, Link link, Duration rest);
  // Closes the connections whose key starts with `prefix`.
  void forget(const std::string& prefix);

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    Link link;
    Clock::time_point expiry;
    bool is_over() const;
  };

  void make_room(const std::string& prefix);
  Task<> sweep();

  Loop& loop_;
  std::map<std::string, std::vector<Entry>> entries_;
  bool sweeping_ = false;
};

}  // namespace paddock::http
