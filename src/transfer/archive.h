#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/json.h"
#include "base/units.h"
#include "contract/messages/copies.h"
#include "store/frames.h"

// An archive is the line "paddock archive 1" and then frames, as in store/frames.h. The first, 'L',
// is the label; then come pieces, 'R' of rows and 'O' of objects; 'E' ends it.

namespace paddock::transfer {

inline constexpr size_t max_label_bytes = 4 * mib;
inline constexpr char rows_piece = 'R';
inline constexpr char objects_piece = 'O';

using contract::Label;

// Refuses one that is not sound.
Result<Label> decode_label(const Json& json);

using store::ItemSink;
using store::max_piece_bytes;
using store::Packer;
using store::PieceSink;

class ArchiveWriter : public store::FrameWriter {
 public:
  using FrameWriter::FrameWriter;
  Status begin(const Label& label);
  Status end() { return add('E', ""); }
};

// From an archive's first bytes.
Result<Label> read_label(std::string_view start);
// Checks the whole archive, and gives the items of one kind of piece, which may come to `limit`.
Status read_items(int file, char kind, std::int64_t limit, const ItemSink& sink);

}  // namespace paddock::transfer
