#include "workspace/objects/differences.h"

#include <ranges>

#include "base/crypto.h"
#include "workspace/objects/frames.h"

namespace paddock::workspace {
namespace {

// Reading an object takes at most so many frames.
constexpr size_t max_chain = 16;
// Below this, a difference saves less than its row takes.
constexpr size_t least_for_difference = 2 * kib;

struct Difference {
  Hash base;
  std::string frame;
};

// From `similar`, or where its chain is long enough, from the start of that chain.
std::optional<Difference> difference_of(ObjectTable& table, std::string_view bytes,
                                        const Hash& similar) {
  if (similar.empty() || bytes.size() < least_for_difference) return std::nullopt;
  const auto links = table.read(similar);
  if (!links || links->empty()) return std::nullopt;
  const auto chain = std::span(*links).last(links->size() < max_chain ? links->size() : 1);
  const auto base = unpack_chain(chain);
  if (!base) return std::nullopt;
  auto frame = pack_frame(bytes, *base);
  if (!frame) return std::nullopt;
  return Difference{chain.front().hash, std::move(*frame)};
}

}  // namespace

Result<std::string> unpack_chain(std::span<const ObjectTable::Link> chain) {
  std::optional<std::string> bytes = "";
  for (const ObjectTable::Link& link : std::views::reverse(chain)) {
    if (bytes) bytes = unpack_frame(link.frame, *bytes, ContentStore::max_object_bytes);
  }
  if (bytes && sha256({*bytes}) == chain.front().hash) return std::move(*bytes);
  return fail(Fault::Invalid, "the object {} of the content store is damaged",
              hex(chain.front().hash));
}

Status write_object(ObjectTable& table, const Hash& hash, std::string_view bytes,
                    const Hash& similar) {
  ASSIGN(const std::string frame, pack_frame(bytes));
  const auto difference = difference_of(table, bytes, similar);
  if (difference && difference->frame.size() < frame.size() * 2 / 3) {
    ASSIGN(const bool added, table.add(hash, difference->frame, difference->base));
    if (added) return done;
  }
  TRY(table.add(hash, frame, ""));
  return done;
}

}  // namespace paddock::workspace
