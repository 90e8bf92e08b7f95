#pragma once

#include <string>
#include <utility>
#include <vector>

#include "policy/gate.h"
#include "policy/profile.h"

// What a person is shown of the thing that waits, and what their answer covers.

namespace paddock::policy {

inline constexpr size_t max_asked_arguments = 1 * mib;
inline constexpr size_t max_asked_body = 16 * mib;
inline constexpr size_t max_shown_body = 256 * kib;

// Fails for arguments that are too large to be shown whole.
Result<Ask> ask_about(const ToolCall& call, const std::string& rule);

// `attempt` is what brought the question up. The answer covers anything to that host and port.
Ask ask_about(const Profile& profile, const Endpoint& endpoint, const std::string& attempt,
              const std::string& rule);

struct HeldRequest {
  Endpoint endpoint;
  bool tls = false;
  std::string method;
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string_view body;
  bool only_reads = false;  // GET or HEAD, however it is read
};
Ask ask_about(const Profile& profile, const HeldRequest& request, const std::string& rule);

// What an answer to it is for, in lines that may be stored: a long part is cut and says so, and a
// request's values that are named like secrets are hidden.
std::string covered_by(const Ask& question);

}  // namespace paddock::policy
