#pragma once

#include "http/client.h"

namespace paddock::http {

struct ServerFrame {
  bool is_final = false;
  unsigned opcode = 0;
  std::string payload;
};

// Takes the first frame off the buffer, if it is all there.
Result<std::optional<ServerFrame>> cut_frame(std::string& buffer);

// The client's end of a WebSocket, for small messages. It goes out as any request of the daemon's
// does, through a company's proxy too. One that has been silent for 40 s, pings and all, is ended.
class WebSocketClient {
 public:
  WebSocketClient(Loop& loop, Client& client);
  WebSocketClient(const WebSocketClient&) = delete;
  ~WebSocketClient();

  Task<Status> open(Destination destination, std::string target);
  // The next message. An error is the end.
  Task<Result<std::string>> receive();
  void send(std::string_view text);

 private:
  struct Line;
  class Outgoing;
  static Task<> keep_alive(std::shared_ptr<Line> line);

  Client& client_;
  std::shared_ptr<Line> line_;
  Response incoming_;
  std::string buffer_;
};

}  // namespace paddock::http
