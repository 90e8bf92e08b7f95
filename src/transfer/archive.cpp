#include "transfer/archive.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <climits>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"

namespace paddock::transfer {
namespace {

constexpr std::string_view archive_magic = "paddock archive 1\n";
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

Status check_magic(std::string_view start) {
  if (start.starts_with(archive_magic)) return done;
  if (start.starts_with("paddock archive ") && start.size() >= archive_magic.size())
    return fail(Fault::Invalid, "this release reads only version 1 of the format; upgrade Paddock");
  return fail(Fault::Invalid, "it is not a Paddock archive");
}

struct Frame {
  char kind = 0;
  std::string bytes;
};

struct FrameReader {
  std::function<Result<std::string>(std::uint64_t offset, size_t size)> read;
  std::uint64_t offset = archive_magic.size();
  std::string digest;

  Result<std::string> take(size_t size) {
    ASSIGN(std::string bytes, read(offset, size));
    if (bytes.size() < size) return fail(Fault::Invalid, "it is cut short");
    offset += size;
    return bytes;
  }

  Result<Frame> next(size_t limit) {
    const Error damaged = fail(Fault::Invalid, "it is damaged after byte {}", offset);
    ASSIGN(const std::string head, take(head_bytes));
    const size_t length = decode_length(head.substr(1));
    if (length > limit) return damaged;
    ASSIGN(std::string bytes, take(length));
    ASSIGN(const std::string claimed, take(digest_bytes));
    digest = sha256({digest, head, bytes});
    if (claimed != digest) return damaged;
    return Frame{head[0], std::move(bytes)};
  }
};

Status unpack(std::string_view piece, std::int64_t& room, const ItemSink& sink) {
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

}  // namespace

Result<Label> decode_label(const Json& json) {
  ASSIGN(Label label, contract::decode<Label>(json));
  if (!is_word(label.id, "") || label.id.size() > 64 || !is_word(label.name, "-_."))
    return fail(Fault::Invalid, "its sandbox has no sound name or id");
  if (contains(split(label.folder, "/"), "..") || label.folder.starts_with('/'))
    return fail(Fault::Invalid, "its command's folder lies outside the project");
  for (const std::string& path : {label.folder, label.project, label.home}) {
    if (path.size() > PATH_MAX || path.find('\0') != std::string::npos)
      return fail(Fault::Invalid, "its label has an unsound path");
  }
  return label;
}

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

Status ArchiveWriter::begin(const Label& label) {
  const std::string text = to_text(contract::encode(label));
  if (text.size() > max_label_bytes / 2)
    return fail(Fault::TooLarge, "its last command is too long for an archive");
  TRY(write_all(file_, archive_magic));
  return add('L', text);
}

Status ArchiveWriter::add(char kind, std::string_view bytes) {
  const std::string head = kind + encode_length(bytes.size());
  digest_ = sha256({digest_, head, bytes});
  TRY(write_all(file_, head));
  TRY(write_all(file_, bytes));
  return write_all(file_, digest_);
}

Result<Label> read_label(std::string_view start) {
  TRY(check_magic(start));
  FrameReader reader{[&](std::uint64_t offset, size_t size) -> Result<std::string> {
    return std::string(start.substr(offset, size));
  }};
  ASSIGN(const Frame frame, reader.next(max_label_bytes));
  if (frame.kind != 'L') return fail(Fault::Invalid, "it has no label");
  ASSIGN(const Json json, parse_json(frame.bytes));
  return decode_label(json);
}

Status read_items(int file, char kind, std::int64_t limit, const ItemSink& sink) {
  FrameReader reader{
      [&](std::uint64_t offset, size_t size) { return read_part(file, offset, size); }};
  TRY(reader.next(max_label_bytes));
  for (;;) {
    ASSIGN(const Frame frame, reader.next(max_piece_bytes));
    if (frame.kind == 'E') break;
    if (frame.kind != rows_piece && frame.kind != objects_piece)
      return fail(Fault::Invalid, "it has a piece of an unknown kind");
    if (frame.kind == kind) TRY(unpack(frame.bytes, limit, sink));
  }
  ASSIGN(const std::string rest, read_part(file, reader.offset, 1));
  if (!rest.empty()) return fail(Fault::Invalid, "it goes on after its end");
  return done;
}

}  // namespace paddock::transfer
