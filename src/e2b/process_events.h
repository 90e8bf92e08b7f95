#pragma once

#include "e2b/connect.h"

namespace paddock::e2b {

struct ProcessStream {
  std::int64_t pid = 0;
  bool has_terminal = false;
  std::unique_ptr<http::Body> frames;  // as session::Process gives them
  std::uint64_t missed = 0;            // bytes before those, which the client cannot have any more
  Duration timeout = forever;          // of the stream
};

// A command's output as envd's events: its start, its data with keepalives between, and its end.
std::unique_ptr<Messages> process_events(ProcessStream stream);

}  // namespace paddock::e2b
