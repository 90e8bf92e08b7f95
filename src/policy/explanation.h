#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/decision.h"

namespace paddock::policy {

// A request, or with no method a plain TCP connection.
struct Question {
  Endpoint endpoint;
  std::string method;
  std::string target;
  bool tls = false;

  // "[METHOD] URL" or "host:port", as one word or two. A URL may lack "https://".
  static Result<Question> parse(const Strings& words);
};

// What the proxy would do, as far as that is known without resolving the name.
struct Explanation {
  std::optional<Grounds> refusal;
  // The rest is for what is allowed.
  std::string rule;
  bool asks = false;                     // it waits for a person
  std::optional<std::string> inspected;  // why
  Strings credentials;
  std::vector<RateLimit> rate_limits;
  std::optional<Strings> pushable_refs;
  Strings denied_addresses;  // rules that refuse it if the name leads there
};

// `allow_with` is as for grounds_of().
Explanation explain(const Profile& profile, const Question& question,
                    const std::function<std::string(const std::string&)>& allow_with);

}  // namespace paddock::policy
