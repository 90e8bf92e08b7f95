#include "mcp/call.h"

#include "base/json.h"

namespace paddock::mcp {
namespace {

constexpr Duration glance = 100ms;

}  // namespace

std::string address_of(const http::Destination& destination, std::string_view target) {
  return fmt::format("{}:{}{}", destination.host, destination.port, target);
}

std::string key_of(const http::Request& request, std::string_view id) {
  return fmt::format("{}\n{}\n{}", address_of(request.destination, request.target),
                     request.headers.get("mcp-session-id"), canonical_id(id));
}

std::string call_name(std::string_view id) {
  return id.starts_with('"') ? unquoted(id) : std::string(id);
}

Task<bool> Call::wait(Duration patience) {
  const auto has_gone = [&] { return cancelled || request.abandoned->cancelled(); };
  for (Duration waited = 0ms; !verdict && !has_gone() && waited < patience; waited += glance) {
    const policy::Verdict* given = co_await hearing->wait(glance);
    if (given != nullptr) verdict = *given;
  }
  if (has_gone()) verdict = policy::Verdict{false, "withdrawn", "its client has withdrawn it"};
  if (verdict) hearing.reset();
  co_return verdict.has_value();
}

}  // namespace paddock::mcp
