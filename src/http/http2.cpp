#include "http/http2.h"

#include <algorithm>
#include <array>

#include "http/http2_callbacks.h"

namespace paddock::http {
namespace {

// A jail is near, but a server may be far away, and a window is all that crosses in a round trip.
constexpr std::uint32_t server_window = 128 * kib;
constexpr std::uint32_t client_window = 1 * mib;
constexpr std::int32_t connection_window = 64 * mib;
constexpr Duration write_timeout = 10min;

}  // namespace

Http2Stream::Http2Stream(std::shared_ptr<Http2Session> session) : session_(std::move(session)) {
  ++session_->alive_;
}

Http2Stream::~Http2Stream() {
  --session_->alive_;
  session_->fewer_alive_.notify();
}

Task<> Http2Stream::wait(Duration idle) {
  const bool in_time = co_await changed_.wait(idle);
  if (!in_time) reset(fail(Fault::Timeout, "no data for {}", format_duration(idle)));
}

void Http2Stream::fail_with(Error why) {
  if (!failure_) failure_ = std::move(why);
  output_dropped_ = output_dropped_ || !output_.empty();
  output_ = {};
  changed_.notify();
  abandoned_->cancel();
}

Task<Result<Headers>> Http2Stream::head(Duration idle) {
  while (!head_complete_ && !failure_) co_await wait(idle);
  if (head_complete_) co_return std::move(head_);
  co_return failure_.value_or(Error());
}

Task<Result<std::string_view>> Http2Stream::read(Duration idle) {
  if (!delivered_.empty() && !closed_) {
    nghttp2_session_consume_stream(session_->session_, id_, delivered_.size());
    session_->has_output_.notify();
  }
  delivered_ = std::string();
  while (input_.empty() && !input_ended_ && !failure_) co_await wait(idle);
  if (input_.empty() && !input_ended_) co_return failure_.value_or(Error());
  std::swap(delivered_, input_);
  co_return std::string_view(delivered_);
}

void Http2Stream::send_continue() {
  if (closed_) return;
  Headers fields;
  fields.add(":status", "100");
  const auto pairs = pairs_of(fields);
  nghttp2_submit_headers(session_->session_, NGHTTP2_FLAG_NONE, id_, nullptr, pairs.data(),
                         pairs.size(), nullptr);
  session_->has_output_.notify();
}

Status Http2Stream::send_reply(const Headers& fields, bool with_body) {
  const auto pairs = pairs_of(fields);
  session_->has_output_.notify();
  if (closed_ || nghttp2_submit_response(session_->session_, id_, pairs.data(), pairs.size(),
                                         with_body ? Http2Callbacks::provider() : nullptr) != 0) {
    return fail("the stream is closed");
  }
  return done;
}

Task<Status> Http2Stream::send_body(Body& body, Duration idle) {
  // A peer may close as soon as it has the last byte. The next read tells the body that it had.
  while (!output_dropped_ && !output_end_) {
    const auto piece = co_await body.read();
    if (!piece) {
      // What was sent before the cut still goes out: the reset would overtake it.
      co_await sleep_for(1ms);
      reset(piece.error());
      co_return piece.error();
    }
    if (closed_) break;
    output_ = *piece;
    if (piece->empty()) output_end_ = body.trailers();
    nghttp2_session_resume_data(session_->session_, id_);
    session_->has_output_.notify();
    while (!output_.empty()) co_await wait(idle);
  }
  if (output_end_) co_return done;
  co_return failure_.value_or(Error());
}

void Http2Stream::reset(Error why) {
  if (std::exchange(closed_, true)) return;
  nghttp2_submit_rst_stream(session_->session_, NGHTTP2_FLAG_NONE, id_,
                            session_->is_server_ ? NGHTTP2_INTERNAL_ERROR : NGHTTP2_CANCEL);
  session_->has_output_.notify();
  fail_with(std::move(why));
}

Http2Session::Http2Session(std::shared_ptr<Stream> stream, OnRequest on_request)
    : stream_(std::move(stream)),
      on_request_(std::move(on_request)),
      is_server_(static_cast<bool>(on_request_)) {
  nghttp2_option* options = nullptr;
  if (nghttp2_option_new(&options) != 0) panic("out of memory");
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_max_send_header_block_length(options, 512 * kib);
  // nghttp2 would end the connection after about 1,000 resets, but honest clients send more: curl
  // 7.88 resets every stream that it has finished with. read_all() bounds the work that they start.
  nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
  const auto create = is_server_ ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
  if (create(&session_, Http2Callbacks::table(), this, options) != 0) panic("out of memory");
  nghttp2_option_del(options);
  const std::array<nghttp2_settings_entry, 3> settings{
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams_per_connection},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, is_server_ ? server_window : client_window},
       {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), is_server_ ? 2 : 3);
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, connection_window);
}

Http2Session::~Http2Session() {
  nghttp2_session_del(session_);
}

Http2Stream* Http2Session::find(std::int32_t id) const {
  const auto found = open_.find(id);
  return found != open_.end() ? found->second.get() : nullptr;
}

Task<> Http2Session::run(std::shared_ptr<Http2Session> self, Loop& loop, Duration idle) {
  loop.spawn(write_all(self));
  const Status read = co_await self->read_all(idle);
  self->end(read ? fail("the connection ended") : read.error());
}

Task<Status> Http2Session::read_all(Duration idle) {
  while (!ended_) {
    const std::string_view input = stream_->input();
    const ssize_t taken = nghttp2_session_mem_recv(
        session_, reinterpret_cast<const uint8_t*>(input.data()), input.size());
    if (taken < 0) co_return fail("HTTP/2: {}", nghttp2_strerror(static_cast<int>(taken)));
    stream_->consume(input.size());
    has_output_.notify();
    // A client that resets its streams at once must not start work faster than it ends.
    while (is_server_ && !ended_ && alive_ > 2 * max_streams_per_connection) {
      co_await fewer_alive_.wait();
    }
    const auto more = co_await stream_->fill(idle);
    if (more && !*more) break;
    if (!more && more.error().kind != Fault::Timeout) co_return more.error();
    const bool busy = std::any_of(open_.begin(), open_.end(), [&](const auto& entry) {
      return !is_server_ || entry.second->head_complete_;
    });
    if (!more && !busy) nghttp2_session_terminate_session(session_, NGHTTP2_NO_ERROR);
  }
  co_return done;
}

Task<> Http2Session::write_all(std::shared_ptr<Http2Session> self) {
  while (!self->ended_) {
    std::string batch;
    const uint8_t* bytes = nullptr;
    ssize_t size = 0;
    while (batch.size() < 64 * kib &&
           (size = nghttp2_session_mem_send(self->session_, &bytes)) > 0) {
      batch.append(reinterpret_cast<const char*>(bytes), size);
    }
    if (!batch.empty()) {
      const Status written = co_await self->stream_->write(batch, write_timeout);
      if (!written) self->end(written.error());
    } else if (size < 0 || nghttp2_session_want_read(self->session_) == 0) {
      self->end(fail("the connection ended"));
    } else {
      co_await self->has_output_.wait();
    }
  }
}

void Http2Session::end(const Error& why) {
  if (std::exchange(ended_, true)) return;
  stream_->socket().close();
  for (const auto& [id, stream] : std::exchange(open_, {})) {
    stream->closed_ = true;
    stream->fail_with(why);
  }
  has_output_.notify();
  fewer_alive_.notify();
}

bool Http2Session::has_room() const {
  const std::uint32_t theirs =
      nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  return !ended_ && nghttp2_session_check_request_allowed(session_) != 0 &&
         open_.size() < std::min(theirs, max_streams_per_connection);
}

Result<std::shared_ptr<Http2Stream>> Http2Session::request(const Headers& fields, bool with_body) {
  const auto pairs = pairs_of(fields);
  const std::int32_t id =
      nghttp2_submit_request(session_, nullptr, pairs.data(), pairs.size(),
                             with_body ? Http2Callbacks::provider() : nullptr, nullptr);
  if (id < 0 || ended_) return fail("the connection takes no more requests");
  auto stream = std::make_shared<Http2Stream>(shared_from_this());
  stream->id_ = id;
  open_[id] = stream;
  has_output_.notify();
  return stream;
}

}  // namespace paddock::http
