#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

// What archives and backups are made of. A frame is a letter, a length of four bytes, that many
// bytes, and the SHA-256 of the previous frame's digest and all of these. A piece is a frame whose
// bytes are one zstd frame of items, each after a length of four bytes.

namespace paddock::store {

inline constexpr size_t max_piece_bytes = 128 * mib;

using ItemSink = std::function<Status(std::string_view item)>;
using PieceSink = std::function<Status(char kind, const std::string& piece)>;

// Gathers items into pieces. The same items give the same pieces, so adding to them changes only
// the last.
class Packer {
 public:
  Packer(char kind, size_t size, PieceSink sink)
      : kind_(kind), size_(size), sink_(std::move(sink)) {}
  Status add(std::string_view item);
  Status flush();

 private:
  char kind_;
  size_t size_;
  PieceSink sink_;
  std::string items_;
};

// Gives a piece's items, and takes their size from `room`.
Status unpack_piece(std::string_view piece, std::int64_t& room, const ItemSink& sink);

class FrameWriter {
 public:
  explicit FrameWriter(int file) : file_(file) {}
  Status add(char kind, std::string_view bytes);
  int file() const { return file_; }

 private:
  int file_;
  std::string digest_;
};

struct Frame {
  char kind = 0;
  std::string bytes;
};

struct FrameReader {
  std::function<Result<std::string>(std::uint64_t offset, size_t size)> read;
  std::uint64_t offset = 0;
  std::string digest;

  Result<Frame> next(size_t limit);
};

}  // namespace paddock::store
