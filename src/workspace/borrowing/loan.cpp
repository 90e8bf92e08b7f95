#include "workspace/borrowing/loan.h"

#include <boost/endian/conversion.hpp>

#include "base/crypto.h"

namespace paddock::workspace {
namespace {

constexpr size_t part_at = 1 + Loan::name_bytes;
constexpr size_t chunk_at = part_at + 1;
constexpr size_t blob_at = chunk_at + 4;

}  // namespace

std::string Loan::encode() const {
  std::string bytes = "B" + pack + static_cast<char>(part);
  bytes.resize(blob_at);
  boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(&bytes[chunk_at]), chunk);
  return bytes + blob;
}

std::optional<Loan> Loan::decode(std::string_view bytes) {
  if (!bytes.starts_with('B') || bytes.size() < blob_at) return std::nullopt;
  return Loan{
      std::string(bytes.substr(1, name_bytes)), static_cast<Part>(bytes[part_at]),
      boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(&bytes[chunk_at])),
      std::string(bytes.substr(blob_at))};
}

Hash hashes_of_chunks(std::string_view bytes) {
  Hash chunks;
  for (size_t at = 0; at == 0 || at < bytes.size(); at += chunk_bytes)
    chunks += sha256({bytes.substr(at, chunk_bytes)});
  return chunks;
}

Hash hash_of_file(const Hash& chunks) {
  return chunks.size() == hash_bytes ? chunks : sha256({chunks});
}

}  // namespace paddock::workspace
