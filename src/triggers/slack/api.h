#pragma once

#include <map>

#include "base/json.h"
#include "triggers/outbound.h"

namespace paddock::triggers {

// Slack's Web API, at a pace that its limits allow.
class SlackApi {
 public:
  explicit SlackApi(const Facilities& facilities);

  // Waits for its turn, and after a 429 for as long as it is told to. Fault::Invalid is a refusal
  // that would only come again.
  Task<Result<Json>> call(std::string method, JsonObject arguments);
  // These two talk to Slack's file host alone, whatever the URL says, and follow no redirect.
  Task<Result<http::Reply>> get_file(std::string url, size_t limit);
  Task<Status> put_file(std::string url, std::string bytes);

 private:
  using Clock = std::chrono::steady_clock;
  Task<Result<http::Headers>> authorization(policy::Source source);
  Result<http::Call> call_of_file_host(std::string method, const std::string& url) const;
  Task<> take_turn(std::string method, std::string lane, Duration length);

  const Facilities& facilities_;
  std::map<std::string, Clock::time_point> free_at_;  // by method, and for posts by channel too
};

}  // namespace paddock::triggers
