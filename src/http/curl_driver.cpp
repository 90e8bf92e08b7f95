#include "http/curl_driver.h"

#include <sys/epoll.h>

#include <array>
#include <span>

namespace paddock::http {

CurlDriver::CurlDriver(Loop& loop, const CurlLibrary& curl)
    : curl_(curl), multi_(curl.multi_init()), sockets_(Fd(epoll_create1(EPOLL_CLOEXEC))) {
  if (multi_ == nullptr || !sockets_) panic("cannot set up libcurl");
  curl_.multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_.multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_.multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, set_timer);
  curl_.multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
  // A paused stream on a shared HTTP/2 connection would buffer without bound.
  curl_.multi_setopt(multi_, CURLMOPT_PIPELINING, static_cast<long>(CURLPIPE_NOTHING));
  curl_.multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 256L);
  loop.spawn(serve_sockets());
  loop.spawn(serve_timer());
}

CurlDriver::~CurlDriver() {
  curl_.multi_cleanup(multi_);
}

bool CurlDriver::add(CURL* easy, std::function<void(CURLcode)> finished) {
  if (curl_.multi_add_handle(multi_, easy) != CURLM_OK) return false;
  transfers_.emplace(easy, std::move(finished));
  return true;
}

void CurlDriver::remove(CURL* easy) {
  if (transfers_.erase(easy) > 0) curl_.multi_remove_handle(multi_, easy);
}

int CurlDriver::watch_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* self,
                             void* /*data*/) {
  const int set = static_cast<CurlDriver*>(self)->sockets_.get();
  epoll_event event{0, {.fd = socket}};
  if (what == CURL_POLL_IN || what == CURL_POLL_INOUT) event.events |= EPOLLIN;
  if (what == CURL_POLL_OUT || what == CURL_POLL_INOUT) event.events |= EPOLLOUT;
  if (event.events == 0) {
    epoll_ctl(set, EPOLL_CTL_DEL, socket, nullptr);
  } else if (epoll_ctl(set, EPOLL_CTL_MOD, socket, &event) != 0) {
    epoll_ctl(set, EPOLL_CTL_ADD, socket, &event);
  }
  return 0;
}

int CurlDriver::set_timer(CURLM* /*multi*/, long timeout_ms, void* self) {
  auto& driver = *static_cast<CurlDriver*>(self);
  driver.deadline_.reset();
  if (timeout_ms >= 0) driver.deadline_ = std::chrono::steady_clock::now() + Duration(timeout_ms);
  driver.deadline_changed_.notify();
  return 0;
}

Task<> CurlDriver::serve_sockets() {
  std::array<epoll_event, 64> ready{};
  for (;;) {
    const Status woken = co_await sockets_.readable();
    if (!woken) co_return;
    const int count = epoll_wait(sockets_.get(), ready.data(), ready.size(), 0);
    for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
      const bool in = (event.events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0;
      const bool out = (event.events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
      act(event.data.fd, (in ? CURL_CSELECT_IN : 0) | (out ? CURL_CSELECT_OUT : 0));
    }
  }
}

Task<> CurlDriver::serve_timer() {
  for (;;) {
    const auto now = std::chrono::steady_clock::now();
    if (deadline_ && *deadline_ <= now) {
      deadline_.reset();
      act(CURL_SOCKET_TIMEOUT, 0);
      co_await sockets_.share_time();
    } else {
      const Duration left = deadline_ ? std::chrono::ceil<Duration>(*deadline_ - now) : forever;
      co_await deadline_changed_.wait(left);
    }
  }
}

void CurlDriver::act(curl_socket_t socket, int events) {
  int count = 0;
  curl_.multi_socket_action(multi_, socket, events, &count);
  while (const CURLMsg* message = curl_.multi_info_read(multi_, &count)) {
    CURL* easy = message->easy_handle;
    const CURLcode result = message->data.result;
    const auto finished = std::move(transfers_.at(easy));
    remove(easy);
    finished(result);
  }
}

}  // namespace paddock::http
