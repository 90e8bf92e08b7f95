#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "workspace/manifest.h"

namespace paddock::workspace {

// Where a held pack has the bytes of one chunk. This is what the store keeps in their place.
//
// Stored as "B", the pack's name, the part (1 byte), the chunk's number (4, little-endian), and for
// a blob its id (20). No zstd frame starts with a "B".
struct Loan {
  static constexpr size_t name_bytes = 16;
  enum class Part : char { Pack = 'p', Index = 'i', Blob = 'b' };

  std::string pack;
  Part part = Part::Pack;
  std::uint32_t chunk = 0;
  std::string blob;

  std::string encode() const;
  static std::optional<Loan> decode(std::string_view bytes);
};

// The hashes of the bytes' chunks, one after another.
Hash hashes_of_chunks(std::string_view bytes);
// The hash in the node of a file that has these chunks.
Hash hash_of_file(const Hash& chunks);

}  // namespace paddock::workspace
