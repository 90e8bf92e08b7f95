#include "http/codings.h"

#include <brotli/decode.h>
#include <zlib.h>
#include <zstd.h>

#include <span>

namespace paddock::http {
namespace {

constexpr size_t piece_bytes = 64 * kib;
constexpr size_t max_codings = 3;
constexpr int max_zstd_window_log = 23;  // the 8 MiB that HTTP allows

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Takes from the front of `input` and fills the front of `output`, shortening both. False if the
  // bytes are damaged.
  virtual bool step(std::string_view& input, std::span<char>& output) = 0;

  bool complete = false;  // the input so far ends where a stream may
};

class Inflater final : public Decoder {
 public:
  ~Inflater() override {
    if (started_) inflateEnd(&state_);
  }

  bool step(std::string_view& input, std::span<char>& output) override {
    if (!std::exchange(started_, true)) {
      // Some servers send "deflate" without zlib's header.
      const auto first = static_cast<unsigned char>(input[0]);
      const bool wrapped = first == 0x1F || (first & 0x8FU) == 8;
      if (inflateInit2(&state_, wrapped ? MAX_WBITS + 32 : -MAX_WBITS) != Z_OK) return false;
    }
    if (complete && input.empty()) return true;
    if (complete) inflateReset(&state_);  // gzip may have several members
    state_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<uInt>(input.size());
    state_.next_out = reinterpret_cast<Bytef*>(output.data());
    state_.avail_out = static_cast<uInt>(output.size());
    const int result = inflate(&state_, Z_SYNC_FLUSH);
    input.remove_prefix(input.size() - state_.avail_in);
    output = output.last(state_.avail_out);
    complete = result == Z_STREAM_END;
    return result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR;
  }

 private:
  z_stream state_{};
  bool started_ = false;
};

class BrotliDecoder final : public Decoder {
 public:
  ~BrotliDecoder() override { BrotliDecoderDestroyInstance(state_); }

  bool step(std::string_view& input, std::span<char>& output) override {
    if (complete || state_ == nullptr) return complete && input.empty();
    const auto* next_in = reinterpret_cast<const uint8_t*>(input.data());
    auto* next_out = reinterpret_cast<uint8_t*>(output.data());
    size_t left_in = input.size();
    size_t left_out = output.size();
    const auto result =
        BrotliDecoderDecompressStream(state_, &left_in, &next_in, &left_out, &next_out, nullptr);
    input.remove_prefix(input.size() - left_in);
    output = output.last(left_out);
    complete = result == BROTLI_DECODER_RESULT_SUCCESS;
    return result != BROTLI_DECODER_RESULT_ERROR;
  }

 private:
  BrotliDecoderState* state_ = BrotliDecoderCreateInstance(nullptr, nullptr, nullptr);
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    if (state_ != nullptr) ZSTD_DCtx_setParameter(state_, ZSTD_d_windowLogMax, max_zstd_window_log);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(state_); }

  bool step(std::string_view& input, std::span<char>& output) override {
    if (state_ == nullptr) return false;
    if (complete && input.empty()) return true;
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t result = ZSTD_decompressStream(state_, &out, &in);
    input.remove_prefix(in.pos);
    output = output.subspan(out.pos);
    complete = result == 0;
    return ZSTD_isError(result) == 0;
  }

 private:
  ZSTD_DCtx* state_ = ZSTD_createDCtx();
};

std::unique_ptr<Decoder> decoder_for(std::string_view coding) {
  if (coding == "gzip" || coding == "x-gzip" || coding == "deflate") {
    return std::make_unique<Inflater>();
  }
  if (coding == "br") return std::make_unique<BrotliDecoder>();
  if (coding == "zstd") return std::make_unique<ZstdDecoder>();
  return nullptr;
}

class DecodedBody final : public Body {
 public:
  DecodedBody(std::unique_ptr<Body> source, std::unique_ptr<Decoder> decoder, std::string coding)
      : source_(std::move(source)), decoder_(std::move(decoder)), coding_(std::move(coding)) {}

  Task<Result<std::string_view>> read() override {
    for (;;) {
      // A few coded bytes can stand for a great deal of work.
      if (++steps_ % 16 == 0) co_await sleep_for(0ms);
      if (input_.empty() && !has_more_) {
        CO_ASSIGN(input_, co_await source_->read());
        if (input_.empty() && begun_ && !decoder_->complete) {
          co_return fail(Fault::Invalid, "the {} data ends early", coding_);
        }
        if (input_.empty()) co_return std::string_view();
        begun_ = true;
      }
      piece_.resize(piece_bytes);
      std::span<char> room(piece_);
      if (!decoder_->step(input_, room)) {
        co_return fail(Fault::Invalid, "the {} data cannot be decoded", coding_);
      }
      has_more_ = room.empty();
      if (room.size() < piece_bytes)
        co_return std::string_view(piece_).substr(0, piece_bytes - room.size());
    }
  }
  Headers trailers() const override { return source_->trailers(); }

 private:
  std::unique_ptr<Body> source_;
  std::unique_ptr<Decoder> decoder_;
  std::string coding_;
  std::string_view input_;
  std::string piece_;
  bool begun_ = false;
  bool has_more_ = false;
  unsigned steps_ = 0;
};

// Whoever stores an object may write anything in its Content-Encoding. These words mean that the
// bytes are as they are, with ASCII as itself; any other might hide a secret from the scrubber.
bool is_mere_label(const std::string& word) {
  static const Strings labels = split(
      "utf-8 utf8 utf-8-sig ascii us-ascii latin1 latin-1 ansi_x3.4-1968 binary 7bit 8bit none "
      "null "
      "plain text raw aws-chunked text/plain application/json application/octet-stream",
      " ");
  std::string_view name = word;
  if (name.starts_with("charset=")) name.remove_prefix(8);
  if (name.ends_with(';')) name.remove_suffix(1);
  return contains(labels, std::string(name)) || name.starts_with("iso-8859-") ||
         name.starts_with("windows-125") || name.starts_with("cp125");
}

}  // namespace

Strings codings_of(const Headers& headers) {
  Strings codings;
  for (const auto& [name, value] : headers) {
    if (!equal_ignoring_case(name, "content-encoding")) continue;
    for (const std::string& coding : split(lower(value), ", \t")) {
      if (coding != "identity") codings.push_back(coding);
    }
  }
  return codings;
}

Strings codings_of(const Response& response) {
  Strings codings = codings_of(response.headers);
  std::erase_if(codings, is_mere_label);
  return codings;
}

Result<std::unique_ptr<Body>> decoded_body(std::unique_ptr<Body> body, const Strings& codings) {
  if (codings.size() > max_codings) {
    return fail(Fault::Invalid, "it has more than {} content codings", max_codings);
  }
  for (auto coding = codings.rbegin(); coding != codings.rend() && body; ++coding) {
    auto decoder = decoder_for(*coding);
    // The name is not repeated, since nobody has checked it for a secret.
    if (!decoder)
      return fail(Fault::Invalid, "its content coding is not gzip, deflate, br or zstd");
    body = std::make_unique<DecodedBody>(std::move(body), std::move(decoder), *coding);
  }
  return body;
}

Status decode_reply(Response& response) {
  const Strings codings = codings_of(response);
  if (codings.empty() || !response.body || response.body->length() == 0U) return done;
  if (response.status == 206) return fail("it is a part of a compressed whole");
  auto body = decoded_body(std::move(response.body), codings);
  if (!body) return Error{body.error().message};
  response.body = std::move(*body);
  for (const char* name :
       {"content-encoding", "content-length", "content-md5", "content-digest", "accept-ranges"}) {
    response.headers.remove(name);
  }
  return done;
}

void accept_known_codings(Headers& headers) {
  for (auto& [name, value] : headers) {
    if (!equal_ignoring_case(name, "accept-encoding")) continue;
    Strings choices = split(value, ",");
    const size_t dropped = std::erase_if(choices, [](const std::string& choice) {
      const std::string coding = lower(trim(choice.substr(0, choice.find(';'))));
      return !contains(Strings{"identity", "gzip", "deflate", "br", "zstd"}, coding);
    });
    if (dropped > 0) value = choices.empty() ? "identity" : trim(join(choices, ","));
  }
}

}  // namespace paddock::http
