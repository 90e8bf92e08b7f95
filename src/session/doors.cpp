#include "session/doors.h"

#include "base/unix_socket.h"
#include "plan/masks.h"
#include "session/own_sockets.h"

namespace paddock::session {
namespace {

// By path, the identity of each that is served.
StringMap served_among(const Strings& paths) {
  StringMap served;
  for (const std::string& path : paths) {
    std::string identity = workspace::identity_of(path);
    if (is_served(path)) served[path] = std::move(identity);
  }
  return served;
}

}  // namespace

Task<Strings> foreign_sockets(Session& session, Strings paths) {
  if (paths.empty()) co_return paths;
  const Sandbox sandbox = session.sandbox();
  const auto look = [&] {
    std::erase_if(paths, [&](const std::string& path) {
      return plan::is_named_by_profile(sandbox, path) || plan::is_in_cache(sandbox, path);
    });
    return served_among(paths);
  };
  const StringMap before = co_await session.facilities().workers.run(look);
  if (before.empty()) co_return Strings();
  const std::optional<Strings> own = co_await own_sockets_among(session.init(), paths);
  // One of the jail's that was closed while init looked is not taken for another's.
  const StringMap after = co_await session.facilities().workers.run(look);
  Strings foreign;
  for (const auto& [path, identity] : after) {
    const auto earlier = before.find(path);
    if (earlier != before.end() && earlier->second == identity && !(own && contains(*own, path)))
      foreign.push_back(path);
  }
  co_return foreign;
}

}  // namespace paddock::session
