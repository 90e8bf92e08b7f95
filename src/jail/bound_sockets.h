#pragma once

#include "base/fd.h"
#include "base/text.h"

namespace paddock::jail {

inline constexpr size_t max_socket_paths = 1000;  // in one question to init

// A netlink socket that lists the sockets of this network namespace, or an empty descriptor where
// the kernel has none. The system call filter refuses to open one, so init does it earlier.
Result<Fd> open_socket_lister();

// Those of `paths` at which a socket of this network namespace is bound. A path that is relative or
// has a link in it is never among them, and nor is a socket's file that has outlived it.
Result<Strings> bound_here_among(const Fd& lister, const Strings& paths);

}  // namespace paddock::jail
