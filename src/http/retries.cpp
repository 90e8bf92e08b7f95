#include "http/retries.h"

#include <algorithm>

#include "http/dialer.h"

namespace paddock::http {
namespace {

constexpr Duration longest_pause_in_a_call = 30s;
constexpr int max_doublings = 16;

bool is_passing_status(int status) {
  return status == 408 || status == 429 || status / 100 == 5;
}

std::string place_of(const Call& call) {
  return fmt::format("{}{} {}", authority_of(call.destination), call.target, call.account);
}

}  // namespace

bool may_pass(const Result<Reply>& outcome) {
  return outcome ? is_passing_status(outcome->status)
                 : outcome.error().kind == Fault::Failed || outcome.error().kind == Fault::Timeout;
}

Duration pause_after(int failures) {
  return 1s * (1 << std::clamp(failures - 1, 0, max_doublings));
}

std::optional<Duration> pause_before_retry(const Call& call, int failures,
                                           const Result<Reply>& outcome, Duration held) {
  if (failures >= call.tries || !may_pass(outcome) || held > longest_pause_in_a_call)
    return std::nullopt;
  return std::clamp(pause_after(failures), held, longest_pause_in_a_call);
}

void Holds::note(const Call& call, const Reply& reply, Time now) {
  if (reply.retry_after <= 0s || !is_passing_status(reply.status)) return;
  std::erase_if(ends_, [&](const auto& entry) { return entry.second <= now; });
  ends_[place_of(call)] = now + std::min(reply.retry_after, longest);
}

Duration Holds::left(const Call& call, Time now) const {
  const auto found = ends_.find(place_of(call));
  if (found == ends_.end() || found->second <= now) return 0s;
  return std::chrono::ceil<Duration>(found->second - now);
}

}  // namespace paddock::http
