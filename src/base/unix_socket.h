#pragma once

#include <string>

#include "base/fd.h"

namespace paddock {

// Stream sockets. The path may be longer than a socket address can hold.
Result<Fd> listen_unix(const std::string& path);  // replaces a stale socket
Result<Fd> connect_unix(const std::string& path);
// Whether a process has a socket bound there, which does not notice the question.
bool is_served(const std::string& path);
Result<FdPair> make_socket_pair();

}  // namespace paddock
