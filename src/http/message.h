#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/async.h"
#include "base/text.h"

namespace paddock::http {

// Fields in the order and spelling in which they came. Names are compared without case.
class Headers {
 public:
  struct Field {
    std::string name;
    std::string value;
  };

  void add(std::string_view name, std::string_view value);
  void set(std::string_view name, std::string_view value);
  void remove(std::string_view name);
  size_t count(std::string_view name) const;
  bool empty() const { return fields_.empty(); }
  bool has(std::string_view name) const { return count(name) > 0; }
  std::string get(std::string_view name) const;  // the first value, or empty

  // Drops the fields that describe one connection and not the message.
  void remove_hop_by_hop();

  auto begin() { return fields_.begin(); }
  auto end() { return fields_.end(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

// A body is pulled by its consumer, so a slow consumer slows the producer.
class Body {
 public:
  virtual ~Body() = default;

  // The next bytes, valid until the next call. Empty is the end; an error is a cut body.
  virtual Task<Result<std::string_view>> read() = 0;
  virtual std::optional<std::uint64_t> length() const { return std::nullopt; }
  // The fields that follow the body, once it has ended.
  virtual Headers trailers() const { return {}; }
  // Whether it is all in memory, so that no read waits.
  virtual bool is_held() const { return false; }
};

std::unique_ptr<Body> string_body(std::string text, Headers trailers = {});

// The whole body again, after a stage has read `start` from it.
std::unique_ptr<Body> resumed_body(std::string start, std::unique_ptr<Body> rest);

// The whole body, which may be null. Fails with Fault::TooLarge beyond `limit`.
Task<Result<std::string>> read_whole(Body* body, size_t limit);

// Where a request is going. The gateway names it, and the address check fills in `addresses`.
struct Destination {
  bool tls = false;
  std::string host;
  std::uint16_t port = 0;
  std::vector<Address> addresses;
};

struct Request {
  std::string method;
  std::string target;
  Headers headers;
  std::unique_ptr<Body> body;  // null: none
  Destination destination;
  bool is_http2 = false;
  // A WebSocket handshake. If the reply is 101, the two bodies are the two directions' frames.
  bool is_websocket = false;
  // A stage reads the reply, so it must come back without a content coding.
  bool needs_plain_reply = false;
  // Fires when the client goes away.
  std::shared_ptr<Cancellation> abandoned = std::make_shared<Cancellation>();

  // Called before the request is handed to a connection, unless it has failed by then.
  std::function<void()> on_sending;
  // Of a call that the daemon makes for a jail: the service whose credential it may use.
  std::string service;
  // Once a secret has been put into the path: the path as it came, which alone may be shown.
  std::string path_without_secret;

  std::string_view path() const;
  std::string query(std::string_view name) const;  // decoded; empty where absent
};

struct Response {
  int status = 200;
  std::string reason;  // empty: the usual phrase
  Headers headers;
  std::unique_ptr<Body> body;  // null: none
  Cleanup until_sent;
};

Response make_response(int status, std::string_view content_type, std::string text);
int status_for(Fault fault);

// A stage: it answers a request itself, or passes it to the next stage.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual Task<Response> handle(Request request) = 0;
};

}  // namespace paddock::http
