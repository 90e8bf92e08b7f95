#pragma once

#include <functional>
#include <string>

#include "http/message.h"
#include "http/resolver.h"

namespace paddock::http {

// A request that the daemon makes for itself.
struct Call {
  std::string method;
  Destination destination;  // its addresses are looked up for each try
  std::string target;
  Headers headers;
  std::string body;

  Duration timeout = 30s;  // of one try, from the name's look-up to the reply's end
  size_t limit = mib;      // of the reply's body
  int tries = 1;
  // A content coding is undone. Otherwise the body stays as it came.
  bool needs_plain_reply = false;
  // Says whether the server's addresses may be dialled. Such a call has a connection to itself, so
  // it is also never repeated because a kept connection turned out to be dead.
  std::function<Status(const Resolution&)> screen;
  // Tells apart those who use one URL, so that a Retry-After for one holds up no other.
  std::string account;
};

struct Reply {
  int status = 0;
  Headers headers;
  std::string body;
  Duration retry_after{};  // zero unless the server named a time to come
};

}  // namespace paddock::http
