#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/json.h"
#include "base/units.h"
#include "contract/messages/copies.h"

// An archive is the line "paddock archive 1" and then frames. A frame is a letter, a length of four
// bytes, that many bytes, and the SHA-256 of the previous frame's digest and all of these. The
// first frame, 'L', is the label; then come pieces, 'R' of rows and 'O' of objects; 'E' ends it.
// A piece is one zstd frame of items, each after a length of four bytes.

namespace paddock::transfer {

inline constexpr size_t max_label_bytes = 4 * mib;
inline constexpr size_t max_piece_bytes = 128 * mib;
inline constexpr char rows_piece = 'R';
inline constexpr char objects_piece = 'O';

using contract::Label;

// Refuses one that is not sound.
Result<Label> decode_label(const Json& json);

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

class ArchiveWriter {
 public:
  explicit ArchiveWriter(int file) : file_(file) {}
  Status begin(const Label& label);
  Status add(char kind, std::string_view bytes);
  Status end() { return add('E', ""); }

 private:
  int file_;
  std::string digest_;
};

// From an archive's first bytes.
Result<Label> read_label(std::string_view start);
// Checks the whole archive, and gives the items of one kind of piece, which may come to `limit`.
Status read_items(int file, char kind, std::int64_t limit, const ItemSink& sink);

}  // namespace paddock::transfer
