#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "base/async.h"
#include "http/curl_library.h"

namespace paddock::http {

// Runs libcurl's transfers, and its pool of connections, on the loop. It lives as long as the loop.
class CurlDriver {
 public:
  CurlDriver(Loop& loop, const CurlLibrary& curl);
  CurlDriver(const CurlDriver&) = delete;
  ~CurlDriver();

  const CurlLibrary& library() const { return curl_; }

  // `finished` is called once, unless the transfer is removed first.
  bool add(CURL* easy, std::function<void(CURLcode)> finished);
  void remove(CURL* easy);

 private:
  static int watch_socket(CURL* easy, curl_socket_t socket, int what, void* self, void* data);
  static int set_timer(CURLM* multi, long timeout_ms, void* self);
  Task<> serve_sockets();
  Task<> serve_timer();
  void act(curl_socket_t socket, int events);

  CurlLibrary curl_;
  CURLM* multi_;
  AsyncFd sockets_;  // an epoll set of libcurl's sockets
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  Signal deadline_changed_;
  std::map<CURL*, std::function<void(CURLcode)>> transfers_;
};

}  // namespace paddock::http
