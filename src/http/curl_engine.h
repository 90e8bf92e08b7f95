#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "http/call.h"
#include "http/dialer.h"

namespace paddock::http {

// One try of a call, with all that has been decided about it.
struct Try {
  const Call& call;
  std::chrono::steady_clock::time_point deadline;
  const UpstreamProxy* proxy = nullptr;
  std::vector<Address> addresses;  // the proxy's, or else the server's; no other is dialled
};

// What a try fails with at its deadline.
Error overdue(const Call& call);

// Runs libcurl on one thread, which serves any number of tries at once. The thread is started and
// the library loaded for the first try; if loading fails, it is attempted again for the next.
class CurlEngine {
 public:
  // `roots` are PEM files of the authorities that servers are checked against.
  CurlEngine(Loop& loop, Strings roots);
  CurlEngine(const CurlEngine&) = delete;
  ~CurlEngine();

  Task<Result<Reply>> send(const Try& attempt);

 private:
  struct Job;
  class Multi;
  Task<Status> load();
  Task<> work();

  Loop& loop_;
  Strings roots_;
  std::unique_ptr<Multi> multi_;
  std::unique_ptr<Workers> thread_;
  std::vector<Job*> fresh_;  // not yet handed to the thread
  size_t unfinished_ = 0;    // work() runs while there are any
};

}  // namespace paddock::http
