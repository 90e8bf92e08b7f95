#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "contract/messages/commands.h"
#include "egress/secret_set.h"
#include "http/frames.h"
#include "http/message.h"
#include "jail/channel.h"
#include "jail/spec.h"
#include "session/stream_log.h"
#include "store/commands.h"

namespace paddock::session {

// A command in a jail, as the daemon relays it. Its owner, if it has one, gets every byte, and
// holds the command up when a window behind. So do followers, but the command outlives them.
// Onlookers get the latest window, and hold up nobody.
class Process : public std::enable_shared_from_this<Process> {
 public:
  struct Hooks {
    std::function<void(JsonObject)> tell;  // sends init a message
    std::function<void()> orphaned;        // the owner has gone without detaching
    std::function<void()> flooded;         // the output has reached its limit
    std::function<void()> wrote;           // there is more output
  };
  // Offsets in stdout and stderr, at indexes 1 and 2.
  using Position = std::array<std::uint64_t, 3>;

  Process(Loop& loop, std::int64_t id, std::uint64_t output_limit, Hooks hooks)
      : loop_(loop), id_(id), output_limit_(output_limit), hooks_(std::move(hooks)) {}

  // From init.
  void on_started(jail::Message& message);
  void on_failed(Error error);
  Task<Status> wait_until_started();

  // Takes the output that is left once the command has exited.
  void drain();
  // Ends every view with this exit frame.
  void finish(const contract::Exit& exit);
  void notify(std::string notice);
  // What waits for a person just now, as the JSON of its frame.
  void set_attention(std::string attention);
  void on_suspended();
  // Holds the command up, for a while, rather than drop output that an owner will come for.
  void expect_owner();
  bool is_expected() const { return std::chrono::steady_clock::now() < expecting_until_; }

  // The frames from `from`, or from the oldest output that is kept. An owner fails if that is
  // later.
  Result<std::unique_ptr<http::Body>> view(std::shared_ptr<Cancellation> abandoned, bool as_owner,
                                           Position from);
  // The frames that no follower has had yet, but for `missed` bytes that are no longer kept. After
  // each `silence` comes a frame of stdout that is empty.
  std::unique_ptr<http::Body> follow(std::shared_ptr<Cancellation> abandoned, Duration silence,
                                     std::uint64_t& missed);
  void detach();
  // Keeps as much of the output as tails() gives, and not just a window.
  void keep_tails();

  // Puts the bytes at offset `at` of the input, or at its end, and returns the offset after them.
  // Naming the offset makes it safe to try again.
  Task<Result<std::uint64_t>> write_input(std::string bytes, std::optional<std::uint64_t> at);
  void close_stream(size_t stream);
  void signal(int number, bool whole_group);
  void resize(jail::WindowSize size);

  // Keeps the output from there on, within bounds, since it is not on the timeline yet.
  void keep_from(Position position) { kept_from_ = position; }
  const StreamLog& log(size_t stream) const { return logs_.at(stream); }

  std::int64_t id() const { return id_; }
  bool has_terminal() const { return terminal_; }
  bool has_viewers() const { return viewers_ > 0; }
  bool has_finished() const { return exit_.has_value(); }
  const Strings& notices() const { return notices_; }
  // Bytes in and out so far.
  std::uint64_t traffic() const { return logs_[0].end() + output_size() + typed_; }
  // Up to `most` bytes of each stream, without those secrets.
  std::string last_output(size_t most, const egress::SecretSet* secrets = nullptr) const;
  // The last 1 MiB of each stream, as far as it is kept, without those secrets.
  store::OutputTails tails(const egress::SecretSet* secrets) const;
  // Where each stream ends, and none of its bytes.
  store::OutputTails bare_tails() const;

  // What a token has written to a shell since the end of its last line.
  std::string unfinished_line;

 private:
  class View;
  enum class Role : std::uint8_t { Onlooker, Follower, Owner };

  static Task<> pump(std::shared_ptr<Process> self, size_t stream);
  bool take_output(size_t stream);
  bool is_held_up(size_t stream) const;
  std::uint64_t needed_from(size_t stream) const;
  std::uint64_t output_size() const { return logs_[1].end() + logs_[2].end(); }
  void tell(std::string_view type, JsonObject message);

  Loop& loop_;
  std::int64_t id_;
  std::uint64_t output_limit_;
  Hooks hooks_;
  std::optional<Status> started_;
  bool terminal_ = false;
  std::array<AsyncFd, 3> streams_;
  std::array<StreamLog, 3> logs_;
  std::uint64_t typed_ = 0;
  Position kept_from_{0, UINT64_MAX, UINT64_MAX};

  Strings notices_;
  std::string attention_;
  std::uint64_t suspensions_ = 0;
  std::optional<std::string> exit_;
  size_t viewers_ = 0;
  const Position* owner_ = nullptr;
  std::set<const Position*> followers_;
  Position followed_to_{};
  std::uint64_t kept_tail_ = 0;
  std::chrono::steady_clock::time_point expecting_until_;
  Signal changed_;
};

}  // namespace paddock::session
