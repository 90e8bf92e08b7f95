#include "base/async.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <array>
#include <unordered_map>

namespace paddock {

namespace asio = boost::asio;

namespace {

void end_on_exception(const std::exception_ptr& thrown) {
  if (!thrown) return;
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& exception) {
    panic(exception.what());
  }
}

}  // namespace

struct Loop::State {
  // Asio cannot wait for a hang-up without also waking for data, so those have their own epoll.
  std::unordered_map<std::uint64_t, std::function<void()>> hangups;
  std::uint64_t last_hangup = 0;
  asio::io_context context{1};
  AsyncFd hangup_events;

  Task<> report_hangups() {
    for (;;) {
      const Status ready = co_await hangup_events.readable();
      if (!ready) co_return;
      epoll_event event{};
      while (epoll_wait(hangup_events.get(), &event, 1, 0) == 1) {
        const std::uint64_t id = event.data.u64;
        if (auto entry = hangups.extract(id)) entry.mapped()();
      }
    }
  }
};

Loop::Loop() : state_(std::make_unique<State>()) {
  state_->hangup_events = AsyncFd(Fd(epoll_create1(EPOLL_CLOEXEC)));
  if (!state_->hangup_events) panic("cannot create an epoll descriptor");
  spawn(state_->report_hangups());
}

Loop::~Loop() = default;

void Loop::run(Task<> task) {
  const auto work = asio::make_work_guard(state_->context);
  state_->context.restart();
  asio::co_spawn(state_->context, std::move(task), [this](const std::exception_ptr& thrown) {
    end_on_exception(thrown);
    state_->context.stop();
  });
  state_->context.run();
}

void Loop::spawn(Task<> task) {
  // Posted, so that the task never starts inside its caller.
  asio::post(state_->context, [this, started = std::move(task)]() mutable {
    asio::co_spawn(state_->context, std::move(started), end_on_exception);
  });
}

void Loop::post(std::function<void()> action) {
  asio::post(state_->context, std::move(action));
}

Cleanup Loop::on_hangup(int fd, std::function<void()> action) {
  const std::uint64_t id = ++state_->last_hangup;
  state_->hangups.emplace(id, std::move(action));
  epoll_event event{EPOLLRDHUP | EPOLLONESHOT, {.u64 = id}};
  epoll_ctl(state_->hangup_events.get(), EPOLL_CTL_ADD, fd, &event);
  return Cleanup([state = state_.get(), id] { state->hangups.erase(id); });
}

Task<> sleep_for(Duration duration) {
  Signal never;
  co_await never.wait(duration);
}

struct Signal::Waiter {
  asio::steady_timer timer;
  bool notified = false;
};

Task<bool> Signal::wait(Duration timeout) {
  const auto executor = co_await asio::this_coro::executor;
  Waiter waiter{asio::steady_timer(executor)};
  if (timeout == forever) {
    waiter.timer.expires_at(asio::steady_timer::time_point::max());
  } else {
    waiter.timer.expires_after(timeout);
  }
  const auto place = waiters_.insert(waiters_.end(), &waiter);
  boost::system::error_code ignored;
  co_await waiter.timer.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
  if (!waiter.notified) waiters_.erase(place);
  co_return waiter.notified;
}

void Signal::notify() {
  for (Waiter* waiter : std::exchange(waiters_, {})) {
    waiter->notified = true;
    waiter->timer.cancel();
  }
}

void Cancellation::cancel() {
  if (std::exchange(cancelled_, true)) return;
  for (const auto& action : actions_) action();
}

Cleanup Cancellation::on_cancel(std::function<void()> action) {
  if (cancelled_) action();
  const auto place = actions_.insert(actions_.end(), std::move(action));
  return Cleanup([this, place] { actions_.erase(place); });
}

struct AsyncFd::State {
  struct Direction {
    Signal ready;
    bool armed = false;
  };

  Fd fd;
  std::unique_ptr<asio::posix::stream_descriptor> watcher;  // borrows fd, from the first wait on
  std::array<Direction, 2> directions;
  unsigned rounds = 0;
};

AsyncFd::AsyncFd(Fd fd) : state_(std::make_shared<State>()) {
  if (fd) set_nonblocking(fd.get());
  state_->fd = std::move(fd);
}

AsyncFd& AsyncFd::operator=(AsyncFd&& other) noexcept {
  close();
  state_ = std::move(other.state_);
  return *this;
}

int AsyncFd::get() const {
  return state_ ? state_->fd.get() : -1;
}

void AsyncFd::close() {
  if (!state_) return;
  // Releasing also takes the descriptor out of epoll, which closing it would not while another
  // process holds a copy.
  if (state_->watcher) state_->watcher->release();
  state_->watcher.reset();
  state_->fd.reset();
}

Task<Status> AsyncFd::wait(std::shared_ptr<State> state, bool for_write, Duration timeout) {
  if (!state || !state->fd) co_return fail("the connection is closed");
  if (!state->watcher) {
    const auto executor = co_await asio::this_coro::executor;
    boost::system::error_code error;
    state->watcher = std::make_unique<asio::posix::stream_descriptor>(executor);
    ignore(state->watcher->assign(state->fd.get(), error));
    if (error) {
      state->watcher.reset();
      co_return error_from_code(error.value(), "cannot watch a descriptor");
    }
  }
  State::Direction& direction = state->directions[for_write ? 1 : 0];
  if (!std::exchange(direction.armed, true)) {
    using Descriptor = asio::posix::stream_descriptor;
    state->watcher->async_wait(for_write ? Descriptor::wait_write : Descriptor::wait_read,
                               [state, &direction](const boost::system::error_code&) {
                                 direction.armed = false;
                                 direction.ready.notify();
                               });
  }
  const bool in_time = co_await direction.ready.wait(timeout);
  if (!state->fd) co_return fail("the connection is closed");
  if (!in_time) co_return fail(Fault::Timeout, "no answer for {}", format_duration(timeout));
  co_return done;
}

Task<Status> AsyncFd::readable(Duration timeout) {
  return wait(state_, false, timeout);
}

Task<Status> AsyncFd::writable(Duration timeout) {
  return wait(state_, true, timeout);
}

Task<> AsyncFd::share_time() {
  if (!state_ || ++state_->rounds % 16 != 0) co_return;
  const auto executor = co_await asio::this_coro::executor;
  co_await asio::post(executor, asio::use_awaitable);
}

Task<Result<size_t>> AsyncFd::read(char* buffer, size_t size, Duration timeout) {
  co_await share_time();
  for (;;) {
    const ssize_t count = ::read(get(), buffer, size);
    if (count >= 0) co_return static_cast<size_t>(count);
    if (errno != EAGAIN && errno != EINTR) co_return os_error("cannot read");
    CO_TRY(co_await readable(timeout));
  }
}

Task<Status> AsyncFd::write(std::string_view data, Duration timeout) {
  while (!data.empty()) {
    const ssize_t count = ::write(get(), data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(static_cast<size_t>(count));
      continue;
    }
    if (errno != EAGAIN && errno != EINTR) co_return os_error("cannot write");
    CO_TRY(co_await writable(timeout));
  }
  co_return done;
}

Task<Result<Fd>> AsyncFd::accept() {
  co_await share_time();
  while (*this) {
    Fd connection(accept4(get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection) co_return connection;
    if (errno == EAGAIN) {
      CO_TRY(co_await readable());
    } else {
      co_await sleep_for(50ms);  // out of descriptors or memory, which may pass
    }
  }
  co_return fail("the listener is closed");
}

struct Workers::State {
  Loop& loop;
  asio::thread_pool pool;
};

Workers::Workers(Loop& loop, size_t threads)
    : state_(new State{loop, asio::thread_pool(threads)}) {}

Workers::~Workers() {
  state_->pool.join();
}

void Workers::post(std::function<void()> work) {
  asio::post(state_->pool, std::move(work));
}

Task<> Workers::run_job(const std::function<void()>& job) {
  Signal finished;
  asio::post(state_->pool, [&job, &finished, &loop = state_->loop] {
    job();
    loop.post([&finished] { finished.notify(); });
  });
  co_await finished.wait();
}

}  // namespace paddock
