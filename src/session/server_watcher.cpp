#include <algorithm>

#include "session/watchers.h"

namespace paddock::session {
namespace {

constexpr Duration server_interval = 2s;
// From here on the kernel picks the ports, for programs that talk among themselves.
constexpr std::int64_t first_picked_port = 32768;

bool is_worth_publishing(std::int64_t port, const Sandbox& sandbox) {
  // The jail's gateway listens on these.
  if (port <= 0 || port == 80 || port == 443 || port >= first_picked_port ||
      sandbox.profile.network.forward.contains(static_cast<std::uint16_t>(port)))
    return false;
  return std::ranges::none_of(sandbox.jail.published, [&](const std::string& text) {
    const auto published = PublishedPort::parse(text);
    return published && published->jail == port;
  });
}

}  // namespace

Task<> watch_servers(Session& session) {
  std::uint64_t traffic = UINT64_MAX;
  for (int quiet_rounds = 0;;) {
    const bool running = co_await session.pause_for(server_interval);
    if (!running) co_return;
    // A server starts soon after something is typed or printed, so a quiet jail is seldom asked.
    const std::uint64_t before = std::exchange(traffic, session.commands().traffic());
    quiet_rounds = before == traffic ? quiet_rounds + 1 : 0;
    if (!session.commands().is_at_a_terminal() || (quiet_rounds > 5 && quiet_rounds % 5 != 0))
      continue;
    const JsonObject nothing_more;
    const jail::Message answer = co_await session.init().ask("listening", nothing_more);
    Strings ports = strings_of(answer.body, "ports");
    std::erase_if(ports, [&](const std::string& port) {
      return !is_worth_publishing(parse_number(port).value_or(0), session.sandbox());
    });
    session.oversight().set_listening(std::move(ports));
  }
}

}  // namespace paddock::session
