#include "mcp/tickets.h"

#include "base/crypto.h"
#include "mcp/messages.h"

namespace paddock::mcp {
namespace {

constexpr Duration ticket_life = 10min;
constexpr size_t max_tickets = 256;

std::string ticket_key(const std::string& call_digest, const std::string& request_state) {
  return sha256({call_digest, shorten(request_state, max_read_in_place)});
}

}  // namespace

void Tickets::issue(const std::string& call_digest, const std::string& request_state,
                    const std::string& approval) {
  std::erase_if(tickets_, [](const auto& entry) { return entry.second.expires <= Clock::now(); });
  if (approval.empty() || tickets_.size() >= max_tickets) return;
  tickets_[ticket_key(call_digest, request_state)] = {approval, Clock::now() + ticket_life};
}

std::optional<std::string> Tickets::redeem(const std::string& call_digest,
                                           const std::string& request_state) {
  const auto ticket = tickets_.extract(ticket_key(call_digest, request_state));
  if (!ticket || ticket.mapped().expires <= Clock::now()) return std::nullopt;
  return ticket.mapped().approval;
}

}  // namespace paddock::mcp
