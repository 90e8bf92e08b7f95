#pragma once

#include <functional>

#include "http/message.h"
#include "http/websocket_frames.h"

namespace paddock::http {

// The client's end of a WebSocket, for messages of up to 4 MiB. One that has been silent for 40 s,
// pings and all, is ended.
class WebSocketClient {
 public:
  // What takes the handshake to its destination.
  using Transport = std::function<Task<Result<Response>>(Request)>;

  WebSocketClient(Loop& loop, Transport transport);
  WebSocketClient(const WebSocketClient&) = delete;
  ~WebSocketClient();

  Task<Status> open(Destination destination, std::string target);
  // The next message, once it is open. An error is the end.
  Task<Result<std::string>> receive();
  // Queues a message. Fails if the connection has ended, or 4 MiB would then be waiting.
  Status send(std::string_view text);

 private:
  struct Line;
  class Outgoing;
  static Task<> keep_alive(std::shared_ptr<Line> line);
  Task<Status> shake_hands(Destination destination, std::string target);
  Task<Result<std::string>> read_message();

  Transport transport_;
  std::shared_ptr<Line> line_;
  Response incoming_;
  ServerFrameReader reader_;
};

}  // namespace paddock::http
