#include "supervisor/process.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

namespace paddock::supervisor {
namespace {

constexpr std::uint64_t window = 256 * kib;
constexpr size_t read_size = 64 * kib;
constexpr Duration viewer_patience = 15s;

}  // namespace

class Process::View final : public http::Body {
 public:
  View(std::shared_ptr<Process> process, std::shared_ptr<Cancellation> abandoned, bool owner)
      : process_(std::move(process)), abandoned_(std::move(abandoned)), owner_(owner) {
    Process& p = *process_;
    cursor_ =
        p.cursors_.insert(p.cursors_.end(), p.kept_.empty() ? p.end_ : p.kept_.front().offset);
    watch_ = abandoned_->on_cancel([&p] { p.changed_.notify(); });
  }
  View(const View&) = delete;
  ~View() override {
    Process& p = *process_;
    p.cursors_.erase(cursor_);
    p.changed_.notify();
    if (owner_ && std::exchange(p.owned_, false) && !p.finished_ && p.orphaned) p.orphaned();
  }

  Task<Result<std::string_view>> read() override {
    Process& p = *process_;
    while (*cursor_ == p.end_ && !p.finished_) {
      if (abandoned_->cancelled()) co_return fail("the client went away");
      co_await p.changed_.wait();
    }
    batch_.clear();
    auto next = std::partition_point(p.kept_.begin(), p.kept_.end(),
                                     [&](const Kept& kept) { return kept.offset < *cursor_; });
    for (; next != p.kept_.end() && batch_.size() < read_size; ++next) {
      *cursor_ += next->frame.size();
      // A suspension from before this view began is over, or not this viewer's to act on.
      const bool stale = next->offset < joined_at_ &&
                         next->frame[0] == static_cast<char>(http::FrameKind::Suspended);
      batch_ += stale ? http::encode_frame(http::FrameKind::Stdout, "") : next->frame;
    }
    p.changed_.notify();
    co_return std::string_view(batch_);
  }

 private:
  std::shared_ptr<Process> process_;
  std::shared_ptr<Cancellation> abandoned_;
  bool owner_;
  std::uint64_t joined_at_ = process_->end_;
  std::list<std::uint64_t>::iterator cursor_;
  Cleanup watch_;
  std::string batch_;
};

void Process::on_started(jail::Message& message) {
  terminal_ = flag_of(message.body, "terminal");
  const JsonArray& numbers = array_of(message.body, "streams");
  for (size_t i = 0; i < numbers.size() && i < message.descriptors.size(); ++i) {
    const size_t stream = numbers[i].is_int64() ? numbers[i].get_int64() % 3 : 0;
    streams_[stream] = AsyncFd(std::move(message.descriptors[i]));
    if (stream != 0) loop_.spawn(pump(shared_from_this(), stream));
  }
  started_ = Status(done);
  changed_.notify();
}

void Process::on_failed(Error error) {
  if (!started_) started_ = Status(std::move(error));
  changed_.notify();
}

Task<Status> Process::wait_until_started() {
  while (!started_) co_await changed_.wait();
  co_return started_.value_or(done);
}

Task<> Process::pump(std::shared_ptr<Process> self, size_t stream) {
  AsyncFd& source = self->streams_[stream];
  while (source) {
    if (self->is_held_up()) {
      co_await self->changed_.wait(1s);
    } else if (self->take_output(stream)) {
      co_await source.share_time();
    } else {
      const Status ready = co_await source.readable();
      if (!ready) co_return;
    }
  }
}

// False if there was nothing to take.
bool Process::take_output(size_t stream) {
  std::string buffer(read_size, '\0');
  const ssize_t count = ::read(streams_[stream].get(), buffer.data(), buffer.size());
  if (count > 0) {
    buffer.resize(static_cast<size_t>(count));
    publish(stream == 1 ? http::FrameKind::Stdout : http::FrameKind::Stderr, buffer);
  } else if (count == 0 || errno != EAGAIN) {
    streams_[stream].close();
  }
  return count > 0;
}

bool Process::is_held_up() const {
  if (cursors_.empty()) return end_ >= window && is_expected();
  return end_ - *std::min_element(cursors_.begin(), cursors_.end()) >= window;
}

void Process::drain() {
  // A pipe holds at most 1 MiB. The bound is for a child of the command that goes on writing.
  for (const size_t stream : {1, 2}) {
    for (const std::uint64_t limit = end_ + (2 * mib); end_ < limit && take_output(stream);) {
    }
  }
  for (AsyncFd& stream : streams_) stream.close();
  tell_ = nullptr;
}

void Process::finish(const Json& exit) {
  if (finished_) return;
  on_failed(Error{"the jail ended before the command started"});
  publish(http::FrameKind::Exit, to_text(exit));
  finished_ = true;
  orphaned = nullptr;
}

void Process::publish(http::FrameKind kind, std::string_view data) {
  if (kind == http::FrameKind::Notice && !started_) notices_.emplace_back(data);
  kept_.push_back({end_, http::encode_frame(kind, data)});
  end_ += kept_.back().frame.size();
  changed_.notify();
  if (is_expected()) return;
  std::uint64_t needed = end_ - std::min(end_, window);
  for (const std::uint64_t cursor : cursors_) needed = std::min(needed, cursor);
  while (kept_.size() > 1 && kept_[1].offset <= needed) kept_.pop_front();
}

void Process::expect_viewer() {
  expecting_until_ = std::chrono::steady_clock::now() + viewer_patience;
}

std::unique_ptr<http::Body> Process::view(std::shared_ptr<Cancellation> abandoned, bool as_owner) {
  owned_ = owned_ || as_owner;
  expecting_until_ = {};
  return std::make_unique<View>(shared_from_this(), std::move(abandoned), as_owner);
}

Task<Status> Process::write_input(std::string bytes) {
  const Status written = co_await streams_[0].write(bytes);
  if (!written) co_return fail(Fault::Conflict, "the command takes no more input");
  co_return done;
}

void Process::tell(std::string_view type, JsonObject message) {
  message["type"] = type;
  message["id"] = id_;
  if (tell_) tell_(std::move(message));
}

void Process::close_stream(size_t stream) {
  if (terminal_ && stream != 2) return;
  streams_.at(stream).close();
  tell("close", {{"stream", stream}});
}

void Process::signal(int number, bool whole_group) {
  tell("signal", {{"signal", number}, {"group", whole_group}});
}

void Process::resize(jail::WindowSize size) {
  const winsize window_size{size.rows, size.columns, 0, 0};
  if (terminal_) ioctl(streams_[0].get(), TIOCSWINSZ, &window_size);
}

}  // namespace paddock::supervisor
