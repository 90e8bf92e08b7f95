#include "egress/scrubbed_reply.h"

#include "http/codings.h"
#include "http/websocket.h"

namespace paddock::egress {
namespace {

// A reply up to this size is scrubbed whole, so that it still has a Content-Length.
constexpr size_t max_whole_bytes = 256 * kib;
constexpr size_t max_stored_bytes = 4 * mib;

void scrub_fields(http::Headers& fields, Scrubber& scrubber) {
  for (auto& [name, value] : fields) {
    name = scrubber.feed(name, true);
    value = scrubber.feed(value, true);
  }
}

class ScrubbedBody : public http::Body {
 public:
  ScrubbedBody(std::unique_ptr<http::Body> source, Scrubber scrubber)
      : source_(std::move(source)), scrubber_(std::move(scrubber)) {}

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      ended_ = piece.empty();
      CO_ASSIGN(released_, scrub(piece, scrubber_));
    }
    co_return std::string_view(released_);
  }

  std::optional<std::uint64_t> length() const override {
    return scrubber_.keeps_length() ? source_->length() : std::nullopt;
  }

  http::Headers trailers() const override {
    http::Headers fields = source_->trailers();
    Scrubber scrubber = scrubber_;
    scrub_fields(fields, scrubber);
    return fields;
  }

 private:
  virtual Result<std::string> scrub(std::string_view piece, Scrubber& scrubber) {
    return scrubber.feed(piece, piece.empty());
  }

  std::unique_ptr<http::Body> source_;
  Scrubber scrubber_;
  std::string released_;
  bool ended_ = false;
};

// gRPC's messages, each after a byte of flags and four of length. A client waits for a message's
// last byte, so none is held back past it.
class ScrubbedMessages final : public ScrubbedBody {
 public:
  using ScrubbedBody::ScrubbedBody;

 private:
  Result<std::string> scrub(std::string_view piece, Scrubber& scrubber) override {
    std::string out = piece.empty() ? scrubber.feed("", true) : "";
    while (!piece.empty()) {
      const std::string_view part = piece.substr(0, prefix_left_ > 0 ? 1 : left_);
      piece.remove_prefix(part.size());
      if (prefix_left_ == 0) {
        left_ -= part.size();
      } else if (--prefix_left_ < 4) {
        left_ = (left_ << 8U) | static_cast<unsigned char>(part[0]);
      } else if ((part[0] & 1) != 0) {
        return fail("a gRPC message is compressed");
      }
      const bool whole = prefix_left_ == 0 && left_ == 0;
      out += scrubber.feed(part, whole);
      if (whole) prefix_left_ = 5;
    }
    return out;
  }

  int prefix_left_ = 5;
  size_t left_ = 0;
};

bool holds_grpc_messages(const http::Response& response) {
  const std::string type = lower(response.headers.get("content-type"));
  return type.starts_with("application/connect+") ||
         (type.starts_with("application/grpc") && !contains(type, "-text"));
}

// Whether the coded bytes hold no secret, neither decoded nor as they are.
Task<Result<bool>> is_clean(const std::string& coded, const Strings& codings, Scrubber scrubber) {
  if (scrubber.feed(coded, true) != coded) co_return false;
  CO_ASSIGN(const auto decoded, http::decoded_body(http::string_body(coded), codings));
  std::string unreleased;
  for (size_t total = 0; total < 64 * max_stored_bytes;) {
    CO_ASSIGN(const std::string_view piece, co_await decoded->read());
    total += piece.size();
    const std::string released = scrubber.feed(piece, piece.empty());
    if (!unreleased.append(piece).starts_with(released)) break;
    unreleased.erase(0, released.size());
    if (piece.empty()) co_return true;
  }
  co_return false;
}

// A client that did not ask for the coding is fetching a file that is stored compressed, and may
// check its sum. It gets those very bytes, if they can be held until they are found clean.
Task<Result<bool>> keep_as_stored(http::Response& response, Scrubber& scrubber,
                                  const std::string& accepted) {
  const Strings codings = http::codings_of(response);
  if (codings.empty() || contains(lower(accepted), codings.back()) ||
      response.body->length().value_or(SIZE_MAX) > max_stored_bytes) {
    co_return false;
  }
  CO_ASSIGN(std::string coded, co_await http::read_whole(response.body.get(), max_stored_bytes));
  CO_ASSIGN(const bool clean, co_await is_clean(coded, codings, scrubber));
  http::Headers trailers = response.body->trailers();
  scrub_fields(trailers, scrubber);
  response.body = http::string_body(std::move(coded), std::move(trailers));
  co_return clean;
}

Task<Status> scrub_body(http::Response& response, Scrubber& scrubber, const std::string& accepted) {
  CO_ASSIGN(const bool kept, co_await keep_as_stored(response, scrubber, accepted));
  if (kept) co_return done;
  CO_TRY(http::decode_reply(response));
  // These state their lengths elsewhere.
  if (response.status == 206 || holds_grpc_messages(response)) scrubber.keep_length();
  if (holds_grpc_messages(response)) {
    response.body = std::make_unique<ScrubbedMessages>(std::move(response.body), scrubber);
    co_return done;
  }
  const bool small = response.body->length().value_or(SIZE_MAX) <= max_whole_bytes &&
                     !lower(response.headers.get("content-type")).starts_with("text/event-stream");
  response.body = std::make_unique<ScrubbedBody>(std::move(response.body), scrubber);
  if (!small) co_return done;
  CO_ASSIGN(std::string whole, co_await http::read_whole(response.body.get(), SIZE_MAX));
  response.body = http::string_body(std::move(whole), response.body->trailers());
  co_return done;
}

}  // namespace

Task<Result<http::Response>> scrub_reply(http::Response response, Scrubber scrubber,
                                         std::string accepted) {
  if (response.status == 101) {
    if (response.headers.has("sec-websocket-extensions")) {
      co_return fail("it uses a WebSocket extension that was not offered");
    }
    const http::MessageFilter filter = [scrubber](std::string_view piece, bool last) mutable {
      return scrubber.feed(piece, last);
    };
    response.body = http::filter_messages(std::move(response.body), filter, filter);
  } else if (response.body) {
    CO_TRY(co_await scrub_body(response, scrubber, accepted));
  }
  response.reason = scrubber.feed(response.reason, true);
  scrub_fields(response.headers, scrubber);
  co_return response;
}

}  // namespace paddock::egress
