#include "store/frames.h"

#include <zstd.h>

#include "base/crypto.h"
#include "base/fd.h"

namespace paddock::store {
namespace {

constexpr size_t length_bytes = 4;
constexpr size_t head_bytes = 1 + length_bytes;
constexpr size_t digest_bytes = 32;

std::string encode_length(size_t length) {
  return {static_cast<char>(length >> 24U), static_cast<char>(length >> 16U),
          static_cast<char>(length >> 8U), static_cast<char>(length)};
}

size_t decode_length(std::string_view bytes) {
  size_t length = 0;
  for (const char byte : bytes.substr(0, length_bytes))
    length = length << 8U | static_cast<unsigned char>(byte);
  return length;
}

Result<std::string> take_bytes(FrameReader& reader, size_t size) {
  ASSIGN(std::string bytes, reader.read(reader.offset, size));
  if (bytes.size() < size) return fail(Fault::Invalid, "it is cut short");
  reader.offset += size;
  return bytes;
}

}  // namespace

Status Packer::add(std::string_view item) {
  items_.append(encode_length(item.size())).append(item);
  return items_.size() >= size_ ? flush() : done;
}

Status Packer::flush() {
  if (items_.empty()) return done;
  std::string piece(ZSTD_compressBound(items_.size()), '\0');
  if (piece.size() > max_piece_bytes)
    return fail(Fault::TooLarge, "one of its messages is too large for an archive");
  const size_t size =
      ZSTD_compress(piece.data(), piece.size(), items_.data(), items_.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) return fail("cannot compress: {}", ZSTD_getErrorName(size));
  piece.resize(size);
  items_.clear();
  return sink_(kind_, piece);
}

Status unpack_piece(std::string_view piece, std::int64_t& room, const ItemSink& sink) {
  const unsigned long long size = ZSTD_getFrameContentSize(piece.data(), piece.size());
  if (size > max_piece_bytes)
    return fail(Fault::Invalid, "a piece of it is too large, or is not zstd");
  room -= static_cast<std::int64_t>(size);
  if (room < 0) return fail(Fault::TooLarge, "it holds more than checkpoints.max_size allows");
  std::string items(size, '\0');
  if (ZSTD_decompress(items.data(), size, piece.data(), piece.size()) != size)
    return fail(Fault::Invalid, "a piece of it cannot be unpacked");
  for (std::string_view rest = items; !rest.empty();) {
    const size_t length = decode_length(rest);
    if (length_bytes + length > rest.size())
      return fail(Fault::Invalid, "a piece of it is cut short");
    TRY(sink(rest.substr(length_bytes, length)));
    rest.remove_prefix(length_bytes + length);
  }
  return done;
}

Status FrameWriter::add(char kind, std::string_view bytes) {
  const std::string head = kind + encode_length(bytes.size());
  digest_ = sha256({digest_, head, bytes});
  TRY(write_all(file_, head));
  TRY(write_all(file_, bytes));
  return write_all(file_, digest_);
}

Result<Frame> FrameReader::next(size_t limit) {
  const Error damaged = fail(Fault::Invalid, "it is damaged after byte {}", offset);
  ASSIGN(const std::string head, take_bytes(*this, head_bytes));
  const size_t length = decode_length(head.substr(1));
  if (length > limit) return damaged;
  ASSIGN(std::string bytes, take_bytes(*this, length));
  ASSIGN(const std::string claimed, take_bytes(*this, digest_bytes));
  digest = sha256({digest, head, bytes});
  if (claimed != digest) return damaged;
  return Frame{head[0], std::move(bytes)};
}

}  // namespace paddock::store
