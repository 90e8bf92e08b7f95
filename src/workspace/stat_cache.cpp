#include "workspace/stat_cache.h"

#include <cstring>

#include "base/crypto.h"
#include "base/files.h"

namespace paddock::workspace {
namespace {

constexpr std::string_view format = "stat cache 2";
constexpr size_t max_bytes = 1024 * mib;
constexpr size_t seal_bytes = 32;

struct Record {
  Known::Stamp stamp;
  std::uint64_t size;
  std::uint32_t mode;
  std::uint32_t children;
  std::uint16_t name_bytes;
  std::uint16_t hash_bytes;
  Node::Type type;
  bool is_kept;
  bool is_hidden;
  NameMark mark;
  Known::Facts facts;
  bool is_left_out;
  bool is_rationed;
  std::uint16_t ledger_bytes;
};

void encode(const Known& known, std::string& bytes) {
  const Record record{known.stamp,
                      known.node.size,
                      known.node.mode,
                      static_cast<std::uint32_t>(known.children.size()),
                      static_cast<std::uint16_t>(known.name.size()),
                      static_cast<std::uint16_t>(known.node.hash.size()),
                      known.node.type,
                      known.is_kept,
                      known.is_hidden,
                      known.mark,
                      known.facts,
                      known.is_left_out,
                      known.is_rationed,
                      static_cast<std::uint16_t>(known.ledger.size())};
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record)
      .append(known.name)
      .append(known.node.hash)
      .append(known.ledger);
  for (const Known& child : known.children) encode(child, bytes);
}

// The seal has shown that encode() wrote these bytes.
void decode(std::string_view& bytes, Known& known) {
  Record record{};
  std::memcpy(&record, bytes.data(), sizeof record);
  known.name = bytes.substr(sizeof record, record.name_bytes);
  known.stamp = record.stamp;
  known.node = {record.type, record.mode, record.size,
                Hash(bytes.substr(sizeof record + record.name_bytes, record.hash_bytes))};
  known.is_kept = record.is_kept;
  known.is_hidden = record.is_hidden;
  known.mark = record.mark;
  known.facts = record.facts;
  known.is_left_out = record.is_left_out;
  known.is_rationed = record.is_rationed;
  bytes.remove_prefix(sizeof record + record.name_bytes + record.hash_bytes);
  known.ledger = bytes.substr(0, record.ledger_bytes);
  bytes.remove_prefix(record.ledger_bytes);
  known.children.resize(record.children);
  for (Known& child : known.children) decode(bytes, child);
}

}  // namespace

std::optional<Known> load_stat_cache(const std::string& file, const std::string& key) {
  const auto text = read_file(file, max_bytes);
  if (!text || text->size() <= seal_bytes) return std::nullopt;
  std::string_view bytes = std::string_view(*text).substr(seal_bytes);
  if (!text->starts_with(sha256({format, key, bytes}))) return std::nullopt;
  Known root;
  decode(bytes, root);
  return root;
}

Status save_stat_cache(const std::string& file, const std::string& key, const Known& root) {
  std::string bytes;
  encode(root, bytes);
  return replace_file(file, sha256({format, key, bytes}) + bytes);
}

}  // namespace paddock::workspace
