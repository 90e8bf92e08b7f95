#include "e2b/envelopes.h"

#include "http/frames.h"

namespace paddock::e2b {
namespace {

// The control API's frames have the same layout, with their kind in place of the flags.
constexpr http::FrameKind no_flags{0};
constexpr http::FrameKind end_flag{2};

}  // namespace

std::string envelope(const Json& message) {
  return http::encode_frame(no_flags, to_text(message));
}

std::string last_envelope(const Json& end) {
  return http::encode_frame(end_flag, to_text(end));
}

Result<Json> open_only_envelope(std::string body) {
  const auto frame = http::take_frame(body);
  if (!frame) return fail(Fault::Invalid, "the request's envelope is cut short");
  if (!body.empty()) return fail(Fault::Invalid, "the request goes on after its one envelope");
  if (frame->kind != no_flags)
    return fail(Fault::Invalid, "the request's envelope has flags; send it uncompressed");
  return parse_json(frame->data);
}

}  // namespace paddock::e2b
