#pragma once

#include <nghttp2/nghttp2.h>

#include "http/http2.h"

namespace paddock::http {

// What nghttp2 calls. These only move bytes and flags, and wake the tasks that wait for them.
struct Http2Callbacks {
  static const nghttp2_session_callbacks* table();
  static const nghttp2_data_provider* provider();

  static int begin_headers(nghttp2_session* session, const nghttp2_frame* frame, void* self);
  static int header(nghttp2_session* session, const nghttp2_frame* frame, const uint8_t* name,
                    size_t name_size, const uint8_t* value, size_t value_size, uint8_t flags,
                    void* self);
  static int data(nghttp2_session* session, uint8_t flags, int32_t id, const uint8_t* bytes,
                  size_t size, void* self);
  static int received(nghttp2_session* session, const nghttp2_frame* frame, void* self);
  static int sent(nghttp2_session* session, const nghttp2_frame* frame, void* self);
  static int closed(nghttp2_session* session, int32_t id, uint32_t code, void* self);
  static ssize_t provide(nghttp2_session* session, int32_t id, uint8_t* buffer, size_t size,
                         uint32_t* flags, nghttp2_data_source* source, void* self);
};

// Views of the fields, which nghttp2 copies and puts in lower case.
std::vector<nghttp2_nv> pairs_of(const Headers& fields);

}  // namespace paddock::http
