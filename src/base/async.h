#pragma once

#include <utility>  // before Asio, whose awaitable.hpp relies on it

#include <boost/asio/awaitable.hpp>

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "base/fd.h"
#include "base/units.h"

// Coroutines on one thread. The rest of Asio stays inside async.cpp, to keep builds short.
//
// g++ 12 destroys twice a lambda or a braced aggregate that is written inside a co_await
// expression, and there it evaluates both sides of a ?: that makes temporaries.
// Give such a value a name first, or build the Task in a plain function.

namespace paddock {

template <class T = void>
using Task = boost::asio::awaitable<T>;

inline constexpr Duration forever = Duration::max();

// Runs an action when it is destroyed.
class [[nodiscard]] Cleanup {
 public:
  Cleanup() = default;
  explicit Cleanup(std::function<void()> action) : action_(std::move(action)) {}
  Cleanup(Cleanup&& other) noexcept : action_(std::exchange(other.action_, nullptr)) {}
  Cleanup& operator=(Cleanup&& other) noexcept {
    std::swap(action_, other.action_);
    return *this;
  }
  ~Cleanup() {
    if (action_) action_();
  }

 private:
  std::function<void()> action_;
};

class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  ~Loop();

  // Runs the loop until `task` ends.
  void run(Task<> task);
  // Starts a task beside the present one. It must keep alive whatever it uses.
  void spawn(Task<> task);
  // Calls `action` on the loop's thread. This alone may be called from another thread.
  void post(std::function<void()> action);
  // Calls `action` once if the socket's peer stops sending, until the result is destroyed.
  Cleanup on_hangup(int fd, std::function<void()> action);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Task<> sleep_for(Duration duration);

// Wakes whoever waits at that moment. Waiters check their condition in a loop, and the signal
// must outlive their waits.
class Signal {
 public:
  Task<bool> wait(Duration timeout = forever);  // false if time ran out
  void notify();

 private:
  struct Waiter;
  std::list<Waiter*> waiters_;
};

// Tells work under way that its result is no longer wanted.
class Cancellation {
 public:
  bool cancelled() const { return cancelled_; }
  void cancel();
  // The cancellation must outlive the result.
  Cleanup on_cancel(std::function<void()> action);

 private:
  bool cancelled_ = false;
  std::list<std::function<void()>> actions_;
};

// A non-blocking descriptor that coroutines can wait on.
class AsyncFd {
 public:
  AsyncFd() = default;
  explicit AsyncFd(Fd fd);
  AsyncFd(AsyncFd&&) noexcept = default;
  AsyncFd& operator=(AsyncFd&& other) noexcept;
  ~AsyncFd() { close(); }

  int get() const;
  explicit operator bool() const { return get() >= 0; }

  // Ends every wait with an error.
  void close();

  Task<Status> readable(Duration timeout = forever);
  Task<Status> writable(Duration timeout = forever);
  Task<Result<size_t>> read(char* buffer, size_t size, Duration timeout = forever);
  Task<Status> write(std::string_view data, Duration timeout = forever);
  // The next connection; an error only once the listener is closed.
  Task<Result<Fd>> accept();

  // Lets other tasks run now and then. Loops that may never have to wait call it each round.
  Task<> share_time();

 private:
  struct State;
  static Task<Status> wait(std::shared_ptr<State> state, bool for_write, Duration timeout);

  std::shared_ptr<State> state_;
};

// Threads for work that blocks: the disk, name look-ups, hashing.
class Workers {
 public:
  Workers(Loop& loop, size_t threads);
  Workers(const Workers&) = delete;
  ~Workers();  // finishes the queued work

  // Runs `work` on a worker and resumes with its result.
  template <class Work>
  Task<std::invoke_result_t<Work&>> run(Work work) {
    std::optional<std::invoke_result_t<Work&>> result;
    const std::function<void()> job = [&] { result.emplace(work()); };
    co_await run_job(job);
    co_return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): the job set it
  }
  // Queues `work`, which nobody waits for.
  void post(std::function<void()> work);

 private:
  Task<> run_job(const std::function<void()>& job);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock
