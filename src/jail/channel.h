#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/json.h"

// Messages between the daemon, the launcher and a jail's init: a 32-bit length and a JSON object,
// on a Unix stream socket, with descriptors. "type" names the message.
//
//   daemon -> launcher  launch {spec}                + init's first connection, init's listener
//                       cover {spec}                 + a socket for the outcome, two namespaces
//   to the daemon       ready, or failed {message}
//   init -> daemon      hello {version, landlock, group, paused}
//                                    + pidfd, user and mount namespace, DNS socket, TCP listeners
//                       started {id, terminal, streams}  + three logs, and each open stream
//                       failed {id, message, invalid}  in place of started
//                       suspended {id}
//                       exited {id, code, reason, time, usage}
//                       answer {question, ...}       + descriptors
//   daemon -> init      run {command}, signal {id, signal, group}, close {id, stream}, forget {id},
//                       terminate {reason}, kill {reason}, pause, resume,
//                       tie                          + the listener's file, as O_PATH
//                       usage {question}, moving {question}, socket {question, family},
//                       sockets {question, paths}    answered with {own}, if init can tell
//
// Each new connection is greeted with hello, the state of every command, and ready. A jail outlives
// the daemon that started it, so a daemon must speak every earlier version of this protocol.
// Version 2 added a command's timeout and input, `invalid` and `time`.

namespace paddock::jail {

inline constexpr int protocol_version = 2;

struct Message {
  Json body;
  std::vector<Fd> descriptors;
  bool is_whole = true;  // if not, too many files were open to take its descriptors

  std::string type() const { return text_of(body, "type"); }
};

// The bytes of a message that comes with that many descriptors.
std::string frame_message(JsonObject body, size_t descriptors);
// Gives up on a peer that reads nothing for five seconds.
Status send_message(int socket, JsonObject body, const std::vector<int>& descriptors = {});

class Inbox {
 public:
  // Takes what has arrived, without waiting. An error means that the peer is gone or broken.
  Status receive(int socket);
  std::optional<Message> next();

 private:
  std::string bytes_;
  std::deque<Fd> descriptors_;
};

}  // namespace paddock::jail
