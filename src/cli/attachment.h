#pragma once

#include <optional>
#include <string>

#include "cli/client.h"
#include "cli/prompt.h"
#include "cli/terminal.h"
#include "http/frames.h"

namespace paddock::cli {

// Joins this process's streams and signals to a command in a jail, and finds the command again if
// the daemon restarts. Its tasks and threads end with the process, so it is never destroyed.
class Attachment {
 public:
  struct Target {
    std::string sandbox;  // its id
    StringMap secrets;    // sent again to a new daemon
    bool owner = true;    // the command ends with this process, unless the user detaches
    std::string project;
  };

  // From here on, signals wait to be passed on.
  static Result<Attachment*> create(Client& client, Target target);

  // The command's last frame; nothing if the user detached.
  using Ending = Result<std::optional<contract::Exit>>;
  // Relays until the command ends.
  Task<Ending> run(http::Response output);
  // Whether the user pressed Ctrl-C at a terminal that the command does not have.
  bool was_interrupted() const { return interrupted_; }

 private:
  Attachment(Client& client, Target target, Fd signals);

  void say_notices();
  void end(Ending outcome);
  Task<> follow_output(http::Response output);
  Task<Ending> relay_output(http::Body& body);
  Task<> take_frame(const http::Frame& frame);
  Task<> write_out(int stream, std::string_view bytes);
  Task<Result<http::Response>> reconnect();
  Task<> relay_input();
  Task<> open_prompt();
  Task<> relay_signals();
  Task<> suspend();
  Task<> detach();
  Task<> send_signal(int number, bool group);
  Task<> resize(contract::Window window);
  Task<> close(int stream);
  // Makes a call, and `again` for as long as the daemon is away.
  template <class Reply>
  Task<Result<Reply>> insist(contract::InvocationFor<Reply> first,
                             contract::InvocationFor<Reply> again);
  Task<> tell(contract::InvocationFor<contract::Nothing> invocation);

  Client& client_;
  Target target_;
  AsyncFd signals_;
  Workers threads_;  // the standard streams are shared with others, and so stay blocking
  std::string process_;
  Terminal terminal_;
  Prompt prompt_;
  bool writing_ = false;
  bool interactive_ = false;
  bool interrupted_ = false;
  std::array<std::uint64_t, 3> position_{};  // how much of each stream has passed
  Strings notices_;
  size_t notices_said_ = 0;
  std::array<bool, 3> broken_{};
  std::optional<Error> lost_output_;
  std::optional<Ending> outcome_;
  Signal ended_;
};

}  // namespace paddock::cli
