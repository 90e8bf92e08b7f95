#include "http/http2_callbacks.h"

#include "http/wire.h"

namespace paddock::http {
namespace {

Http2Session& session_at(void* self) {
  return *static_cast<Http2Session*>(self);
}

std::string_view view(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

uint8_t* bytes_of(const std::string& text) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
}

bool ends_stream(const nghttp2_frame* frame) {
  return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
         (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

std::vector<nghttp2_nv> pairs_of(const Headers& fields) {
  std::vector<nghttp2_nv> pairs;
  for (const auto& [name, value] : fields) {
    pairs.push_back(
        {bytes_of(name), bytes_of(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return pairs;
}

const nghttp2_session_callbacks* Http2Callbacks::table() {
  static const nghttp2_session_callbacks* const callbacks = [] {
    nghttp2_session_callbacks* made = nullptr;
    if (nghttp2_session_callbacks_new(&made) != 0) panic("out of memory");
    nghttp2_session_callbacks_set_on_begin_headers_callback(made, begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(made, header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(made, received);
    nghttp2_session_callbacks_set_on_frame_send_callback(made, sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(made, closed);
    return made;
  }();
  return callbacks;
}

const nghttp2_data_provider* Http2Callbacks::provider() {
  static const nghttp2_data_provider from_stream{{}, provide};
  return &from_stream;
}

int Http2Callbacks::begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                                  void* self) {
  if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
  Http2Session& own = session_at(self);
  auto stream = std::make_shared<Http2Stream>(own.shared_from_this());
  stream->id_ = frame->hd.stream_id;
  own.open_[frame->hd.stream_id] = std::move(stream);
  return 0;
}

int Http2Callbacks::header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                           const uint8_t* name, size_t name_size, const uint8_t* value,
                           size_t value_size, uint8_t /*flags*/, void* self) {
  Http2Session& own = session_at(self);
  Http2Stream* stream = own.find(frame->hd.stream_id);
  if (stream == nullptr) return 0;
  const size_t limit = own.is_server_ ? max_head_bytes : max_reply_head_bytes;
  stream->field_bytes_ += name_size + value_size + 4;
  if (stream->field_bytes_ <= limit) {
    (stream->head_complete_ ? stream->trailers_ : stream->head_)
        .add(view(name, name_size), view(value, value_size));
  } else if (!stream->failure_) {
    // The stream stays open, so that a server can say why.
    stream->failure_ = fail(Fault::TooLarge, "the headers are larger than {}",
                            format_size(static_cast<std::int64_t>(limit)));
  }
  return stream->field_bytes_ > 16 * limit ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

int Http2Callbacks::data(nghttp2_session* session, uint8_t /*flags*/, int32_t id,
                         const uint8_t* bytes, size_t size, void* self) {
  // Only each stream's own window holds its sender up, so a stalled one leaves the others alone.
  nghttp2_session_consume_connection(session, size);
  if (Http2Stream* stream = session_at(self).find(id)) {
    stream->input_ += view(bytes, size);
    stream->changed_.notify();
  }
  return 0;
}

int Http2Callbacks::received(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
  Http2Session& own = session_at(self);
  Http2Stream* stream = own.find(frame->hd.stream_id);
  if (stream == nullptr) return 0;
  if (ends_stream(frame) && !stream->failure_) stream->input_ended_ = true;
  if (frame->hd.type == NGHTTP2_HEADERS && !stream->head_complete_) {
    if (stream->head_.get(":status").starts_with('1')) {
      stream->head_ = Headers();
      return 0;
    }
    stream->head_complete_ = !stream->failure_;
    stream->head_ended_input_ = ends_stream(frame);
    if (own.is_server_ && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      own.on_request_(own.open_.at(stream->id_));
    }
  }
  stream->changed_.notify();
  return 0;
}

int Http2Callbacks::sent(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
  // The reply is complete, so the client can stop sending its request.
  if (session_at(self).is_server_ && ends_stream(frame) &&
      nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0) {
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
  }
  return 0;
}

int Http2Callbacks::closed(nghttp2_session* /*session*/, int32_t id, uint32_t code, void* self) {
  auto entry = session_at(self).open_.extract(id);
  if (!entry) return 0;
  Http2Stream& stream = *entry.mapped();
  stream.closed_ = true;
  stream.refused_ = code == NGHTTP2_REFUSED_STREAM;
  stream.fail_with(fail("the stream was reset ({})", nghttp2_http2_strerror(code)));
  return 0;
}

ssize_t Http2Callbacks::provide(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t size,
                                uint32_t* flags, nghttp2_data_source* /*source*/, void* self) {
  Http2Stream* stream = session_at(self).find(id);
  if (stream == nullptr || (stream->output_.empty() && !stream->output_end_)) {
    return NGHTTP2_ERR_DEFERRED;
  }
  const size_t count = stream->output_.copy(reinterpret_cast<char*>(buffer), size);
  stream->output_.remove_prefix(count);
  stream->changed_.notify();
  if (stream->output_.empty() && stream->output_end_) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    const auto pairs = pairs_of(*stream->output_end_);
    if (!pairs.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      if (nghttp2_submit_trailer(session, id, pairs.data(), pairs.size()) != 0) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
      }
    }
  }
  return static_cast<ssize_t>(count);
}

}  // namespace paddock::http
