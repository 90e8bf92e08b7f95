#include "session/process.h"

#include <sys/ioctl.h>

#include <algorithm>

namespace paddock::session {
namespace {

constexpr std::uint64_t window = 256 * kib;
constexpr std::uint64_t longest_tail = mib;
constexpr size_t read_size = 64 * kib;
constexpr std::uint64_t max_unrecorded = 2 * mib;
constexpr std::uint64_t max_input_backlog = 8 * mib;
constexpr size_t max_notices = 200;
constexpr Duration owner_patience = 30s;

}  // namespace

class Process::View final : public http::Body {
 public:
  View(std::shared_ptr<Process> process, std::shared_ptr<Cancellation> abandoned, Role role,
       Position from, Duration silence = forever)
      : process_(std::move(process)),
        abandoned_(std::move(abandoned)),
        position_(from),
        silence_(silence) {
    ++process_->viewers_;
    if (role == Role::Owner) process_->owner_ = &position_;
    if (role == Role::Follower) process_->followers_.insert(&position_);
    watch_ = abandoned_->on_cancel([this] { process_->changed_.notify(); });
  }
  View(const View&) = delete;
  ~View() override {
    --process_->viewers_;
    if (process_->followers_.erase(&position_) > 0) process_->changed_.notify();
    if (process_->owner_ != &position_) return;
    process_->detach();
    if (process_->hooks_.orphaned) process_->hooks_.orphaned();
  }

  Task<Result<std::string_view>> read() override {
    const auto began = std::chrono::steady_clock::now();
    for (gather(); batch_.empty() && !ended_; gather()) {
      if (abandoned_->cancelled()) co_return fail("the client went away");
      const auto waited = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
      if (waited >= silence_) {
        add(http::FrameKind::Stdout, "");
        break;
      }
      const Duration left = silence_ == forever ? forever : silence_ - waited;
      co_await process_->changed_.wait(left);
    }
    process_->changed_.notify();
    co_return std::string_view(batch_);
  }

 private:
  void gather() {
    Process& p = *process_;
    batch_.clear();
    for (; notices_ < p.notices_.size(); ++notices_)
      add(http::FrameKind::Notice, p.notices_[notices_]);
    if (std::exchange(attention_, p.attention_) != p.attention_)
      add(http::FrameKind::Attention, attention_);
    for (const size_t stream : {1, 2}) {
      std::uint64_t& at = position_[stream];
      at = std::max(at, p.logs_[stream].start());
      const std::string bytes = p.logs_[stream].read_at(at, read_size);
      at += bytes.size();
      if (p.followers_.contains(&position_))
        p.followed_to_[stream] = std::max(p.followed_to_[stream], at);
      if (!bytes.empty())
        add(stream == 1 ? http::FrameKind::Stdout : http::FrameKind::Stderr, bytes);
    }
    if (!batch_.empty() || ended_) return;
    if (p.exit_) {
      add(http::FrameKind::Exit, *p.exit_);
      ended_ = true;
    } else if (std::exchange(suspensions_, p.suspensions_) != p.suspensions_) {
      add(http::FrameKind::Suspended, "");
    }
  }

  void add(http::FrameKind kind, std::string_view data) {
    batch_ += http::encode_frame(kind, data);
  }

  std::shared_ptr<Process> process_;
  std::shared_ptr<Cancellation> abandoned_;
  Position position_;
  Duration silence_;
  size_t notices_ = 0;
  std::string attention_;
  std::uint64_t suspensions_ = process_->suspensions_;
  bool ended_ = false;
  Cleanup watch_;
  std::string batch_;
};

void Process::on_started(jail::Message& message) {
  terminal_ = flag_of(message.body, "terminal");
  const JsonArray& numbers = array_of(message.body, "streams");
  for (size_t i = 0; i < message.descriptors.size() && i < logs_.size() + numbers.size(); ++i) {
    Fd& fd = message.descriptors[i];
    if (i < logs_.size()) {
      logs_[i] = StreamLog(std::move(fd), i == 0);
      continue;
    }
    const Json& number = numbers[i - logs_.size()];
    const size_t stream = number.is_int64() ? number.get_int64() % 3 : 0;
    streams_[stream] = AsyncFd(std::move(fd));
    if (stream != 0) loop_.spawn(pump(shared_from_this(), stream));
  }
  started_ = Status(done);
  changed_.notify();
}

void Process::on_failed(Error error) {
  if (!started_) started_ = Status(std::move(error));
  changed_.notify();
}

void Process::on_suspended() {
  ++suspensions_;
  changed_.notify();
}

Task<Status> Process::wait_until_started() {
  while (!started_) co_await changed_.wait();
  co_return started_.value_or(done);
}

Task<> Process::pump(std::shared_ptr<Process> self, size_t stream) {
  AsyncFd& source = self->streams_[stream];
  while (source) {
    if (self->is_held_up(stream)) {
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
  AsyncFd& source = streams_[stream];
  StreamLog& log = logs_[stream];
  const std::uint64_t room = output_limit_ - std::min(output_limit_, output_size());
  if (room == 0) {
    int waiting = 0;
    const bool more = ioctl(source.get(), FIONREAD, &waiting) == 0 && waiting > 0;
    if (more && hooks_.flooded) hooks_.flooded();
    if (more || wait_until_ready(source.get(), 0, 0)) source.close();  // the latter is a hang-up
    return false;
  }
  const ssize_t count = log.take_from(source.get(), std::min<std::uint64_t>(room, read_size),
                                      !terminal_ || stream == 2);
  if (count == 0 || (count < 0 && errno != EAGAIN)) source.close();
  if (count <= 0) return false;
  if (hooks_.wrote) hooks_.wrote();
  // A window stays behind the owner too, for what is in flight should this daemon die.
  const std::uint64_t needed = needed_from(stream);
  const std::uint64_t unrecorded =
      std::max(kept_from_[stream], log.end() - std::min(log.end(), max_unrecorded));
  const std::uint64_t tail = log.end() - std::min(log.end(), kept_tail_);
  if (!is_expected())
    log.forget_before(std::min({needed - std::min(needed, window), unrecorded, tail}));
  changed_.notify();
  return true;
}

std::uint64_t Process::needed_from(size_t stream) const {
  std::uint64_t needed = owner_ != nullptr ? (*owner_)[stream] : logs_[stream].end();
  for (const Position* follower : followers_) needed = std::min(needed, (*follower)[stream]);
  return needed;
}

bool Process::is_held_up(size_t stream) const {
  const StreamLog& log = logs_[stream];
  if (owner_ != nullptr || !followers_.empty()) return log.end() - needed_from(stream) >= window;
  return is_expected() && log.end() - log.start() >= window;
}

void Process::drain() {
  // A pipe holds at most 1 MiB. The bound is for a child of the command that goes on writing.
  for (const size_t stream : {1, 2}) {
    const std::uint64_t limit = output_size() + (2 * mib);
    while (streams_[stream] && output_size() < limit && take_output(stream)) {
    }
  }
  for (AsyncFd& stream : streams_) stream.close();
  hooks_ = {};
}

void Process::finish(const contract::Exit& exit) {
  if (!exit_) exit_ = to_text(contract::encode(exit));
  on_failed(Error{"the jail ended before the command started"});
}

void Process::notify(std::string notice) {
  if (notices_.size() < max_notices) notices_.push_back(std::move(notice));
  changed_.notify();
}

void Process::set_attention(std::string attention) {
  attention_ = std::move(attention);
  changed_.notify();
}

void Process::expect_owner() {
  expecting_until_ = std::chrono::steady_clock::now() + owner_patience;
}

void Process::detach() {
  owner_ = nullptr;
  expecting_until_ = {};
  changed_.notify();
}

Result<std::unique_ptr<http::Body>> Process::view(std::shared_ptr<Cancellation> abandoned,
                                                  bool as_owner, Position from) {
  for (const size_t stream : {1, 2}) {
    if (from[stream] > logs_[stream].end())
      return fail(Fault::Invalid, "there is not that much output");
    if (as_owner && from[stream] < logs_[stream].start()) {
      return fail(Fault::Conflict, "part of the command's output is no longer kept");
    }
  }
  if (as_owner) expecting_until_ = {};
  return std::make_unique<View>(shared_from_this(), std::move(abandoned),
                                as_owner ? Role::Owner : Role::Onlooker, from);
}

std::unique_ptr<http::Body> Process::follow(std::shared_ptr<Cancellation> abandoned,
                                            Duration silence, std::uint64_t& missed) {
  Position from{};
  for (const size_t stream : {1, 2}) {
    from[stream] = std::max(followed_to_[stream], logs_[stream].start());
    missed += from[stream] - followed_to_[stream];
  }
  expecting_until_ = {};
  return std::make_unique<View>(shared_from_this(), std::move(abandoned), Role::Follower, from,
                                silence);
}

void Process::keep_tails() {
  kept_tail_ = longest_tail + read_size;
}

Task<Result<std::uint64_t>> Process::write_input(std::string bytes,
                                                 std::optional<std::uint64_t> at) {
  const Error closed = fail(Fault::Conflict, "the command takes no more input");
  if (!streams_[0]) co_return closed;
  if (terminal_) {
    typed_ += bytes.size();
    const Status written = co_await streams_[0].write(bytes);
    if (!written) co_return closed;
    co_return std::uint64_t{0};
  }
  if (logs_[0].end() - logs_[0].start() > max_input_backlog) {
    co_return fail(Fault::TooLarge, "the command has not read its earlier input yet");
  }
  CO_TRY(logs_[0].write_at(at.value_or(logs_[0].end()), bytes));
  const std::uint64_t end = logs_[0].end();
  for (ssize_t given = 1; given != 0;) {
    given = logs_[0].give_to(streams_[0].get());
    if (given >= 0) continue;
    if (errno != EAGAIN) streams_[0].close();
    const Status ready = co_await streams_[0].writable();
    if (!ready) co_return closed;
  }
  co_return end;
}

void Process::tell(std::string_view type, JsonObject message) {
  message["type"] = type;
  message["id"] = id_;
  if (hooks_.tell) hooks_.tell(std::move(message));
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

std::string Process::last_output(size_t most, const egress::SecretSet* secrets) const {
  // A secret may begin before the part that is wanted.
  const size_t searched = most + (secrets != nullptr ? read_size : 0);
  std::string text;
  for (const size_t stream : {1, 2}) {
    const StreamLog& log = logs_[stream];
    std::string end =
        log.read_at(log.end() - std::min<std::uint64_t>(log.end(), searched), searched);
    if (secrets != nullptr) end = secrets->in_text(end);
    text.append(end, end.size() - std::min(end.size(), most));
  }
  return text;
}

store::OutputTails Process::bare_tails() const {
  return {{{logs_[1].end(), logs_[1].end()}, {logs_[2].end(), logs_[2].end()}}};
}

store::OutputTails Process::tails(const egress::SecretSet* secrets) const {
  store::OutputTails tails = bare_tails();
  for (const size_t stream : {1, 2}) {
    const StreamLog& log = logs_[stream];
    store::StreamTail& tail = tails.at(stream - 1);
    // A secret may begin before the part that is wanted.
    const std::uint64_t searched = std::min(log.end() - log.start(), longest_tail + read_size);
    tail.bytes = log.read_at(log.end() - searched, searched);
    std::uint64_t excess = searched - std::min(searched, longest_tail);
    if (secrets != nullptr) {
      egress::Scrubber scrubber = secrets->scrubber();
      scrubber.keep_length();  // readers go on from an offset
      tail.bytes = scrubber.feed(tail.bytes, true);
      // The first bytes that the log still has may be the end of one.
      if (searched < log.end()) excess = std::min<std::uint64_t>(searched, read_size);
    }
    tail.bytes.erase(0, excess);
    tail.from = log.end() - searched + excess;
  }
  return tails;
}

}  // namespace paddock::session
