#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "http/frames.h"
#include "http/message.h"
#include "jail/channel.h"
#include "jail/spec.h"

namespace paddock::supervisor {

// A command in a jail, as the daemon relays it. Its output is kept for the slowest viewer, who
// holds the command up when a window behind; with no viewer, the latest window is kept.
class Process : public std::enable_shared_from_this<Process> {
 public:
  // Sends a message about this command to init, while there is one.
  using Tell = std::function<void(JsonObject)>;

  Process(Loop& loop, std::int64_t id, Tell tell) : loop_(loop), id_(id), tell_(std::move(tell)) {}

  // From init.
  void on_started(jail::Message& message);
  void on_failed(Error error);
  Task<Status> wait_until_started();

  // Takes the output that is left once the command has exited.
  void drain();
  // Ends every view with this exit frame.
  void finish(const Json& exit);
  void publish(http::FrameKind kind, std::string_view data);
  // Holds the command up, for a while, rather than drop output that a client will come back for.
  void expect_viewer();
  bool is_expected() const { return std::chrono::steady_clock::now() < expecting_until_; }

  // The frames from the oldest that is kept. If an owner's view is dropped early, and detach() has
  // not been called, `orphaned` is.
  std::unique_ptr<http::Body> view(std::shared_ptr<Cancellation> abandoned, bool as_owner);
  void detach() { owned_ = false; }
  std::function<void()> orphaned;

  Task<Status> write_input(std::string bytes);
  void close_stream(size_t stream);
  void signal(int number, bool whole_group);
  void resize(jail::WindowSize size);

  std::int64_t id() const { return id_; }
  bool has_terminal() const { return terminal_; }
  const Strings& notices() const { return notices_; }

 private:
  class View;

  static Task<> pump(std::shared_ptr<Process> self, size_t stream);
  bool take_output(size_t stream);
  bool is_held_up() const;
  void tell(std::string_view type, JsonObject message);

  Loop& loop_;
  std::int64_t id_;
  Tell tell_;
  std::optional<Status> started_;
  bool terminal_ = false;
  bool finished_ = false;
  Strings notices_;
  bool owned_ = false;
  std::array<AsyncFd, 3> streams_;

  struct Kept {
    std::uint64_t offset;
    std::string frame;
  };
  std::deque<Kept> kept_;
  std::uint64_t end_ = 0;
  std::list<std::uint64_t> cursors_;
  std::chrono::steady_clock::time_point expecting_until_;
  Signal changed_;
};

}  // namespace paddock::supervisor
