#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "http/message.h"
#include "http/stream.h"

struct nghttp2_session;

// HTTP/2 connections, for either side. nghttp2 does the framing, and stays inside http2.cpp.

namespace paddock::http {

inline constexpr std::uint32_t max_streams_per_connection = 100;

class Http2Session;

// One request with its reply. Its peer may send only a window's worth beyond what has been read.
class Http2Stream {
 public:
  explicit Http2Stream(std::shared_ptr<Http2Session> session);
  Http2Stream(const Http2Stream&) = delete;
  ~Http2Stream();

  // The request's or the final reply's fields, with the pseudo-headers among them.
  Task<Result<Headers>> head(Duration idle);
  bool has_body() const { return !head_ended_input_; }
  // As Body::read().
  Task<Result<std::string_view>> read(Duration idle);
  const Headers& trailers() const { return trailers_; }

  void send_continue();
  Status send_reply(const Headers& fields, bool with_body);
  // Sends the body and its trailers. Any failure resets the stream.
  Task<Status> send_body(Body& body, Duration idle);

  // Cuts the stream unless it is over. Its own waits end with `why`.
  void reset(Error why);
  // Whether the server has said that it did not act on the request.
  bool was_refused() const { return refused_; }
  // Fires if the stream is cut.
  const std::shared_ptr<Cancellation>& abandoned() const { return abandoned_; }

 private:
  friend class Http2Session;
  friend struct Http2Callbacks;

  Task<> wait(Duration idle);
  void fail_with(Error why);

  std::shared_ptr<Http2Session> session_;
  std::int32_t id_ = 0;
  bool closed_ = false;
  bool refused_ = false;
  std::optional<Error> failure_;
  Signal changed_;
  std::shared_ptr<Cancellation> abandoned_ = std::make_shared<Cancellation>();

  Headers head_;
  Headers trailers_;
  size_t field_bytes_ = 0;
  bool head_complete_ = false;
  bool head_ended_input_ = false;
  std::string input_;
  std::string delivered_;
  bool input_ended_ = false;

  std::string_view output_;
  bool output_dropped_ = false;
  std::optional<Headers> output_end_;  // the trailers, once the body has ended
};

class Http2Session : public std::enable_shared_from_this<Http2Session> {
 public:
  using OnRequest = std::function<void(std::shared_ptr<Http2Stream>)>;

  // With `on_request` it is a server's session, and without a client's.
  Http2Session(std::shared_ptr<Stream> stream, OnRequest on_request);
  Http2Session(const Http2Session&) = delete;
  ~Http2Session();

  // Runs until the connection fails or ends, or has carried no stream for `idle`.
  static Task<> run(std::shared_ptr<Http2Session> self, Loop& loop, Duration idle);
  void end(const Error& why);
  bool has_ended() const { return ended_; }

  bool is_resting() const { return alive_ == 0; }
  bool has_room() const;
  Result<std::shared_ptr<Http2Stream>> request(const Headers& fields, bool with_body);

 private:
  friend class Http2Stream;
  friend struct Http2Callbacks;

  static Task<> write_all(std::shared_ptr<Http2Session> self);
  Task<Status> read_all(Duration idle);
  Http2Stream* find(std::int32_t id) const;

  std::shared_ptr<Stream> stream_;
  OnRequest on_request_;
  bool is_server_;
  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, std::shared_ptr<Http2Stream>> open_;
  size_t alive_ = 0;  // streams that are open, or still held by somebody
  bool ended_ = false;
  Signal has_output_;
  Signal fewer_alive_;
};

}  // namespace paddock::http
