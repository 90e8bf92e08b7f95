#include "session/own_sockets.h"

#include "jail/bound_sockets.h"

namespace paddock::session {

Task<std::optional<Strings>> own_sockets_among(InitChannel& init, Strings paths) {
  constexpr Duration patience = 2s;
  const std::string type = "sockets";
  Strings own;
  for (size_t next = 0; next < paths.size();) {
    JsonArray batch;
    while (next < paths.size() && batch.size() < jail::max_socket_paths)
      batch.emplace_back(paths[next++]);
    JsonObject question;
    question["paths"] = std::move(batch);
    const jail::Message answer = co_await init.ask(type, question, patience);
    if (!member(answer.body, "own").is_array()) co_return std::nullopt;
    for (std::string& path : strings_of(answer.body, "own")) own.push_back(std::move(path));
  }
  co_return own;
}

}  // namespace paddock::session
