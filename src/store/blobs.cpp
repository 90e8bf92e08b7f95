#include "store/blobs.h"

#include <zstd.h>

#include <utility>
#include <vector>

#include "base/crypto.h"

namespace paddock::store {
namespace {

constexpr unsigned long long max_blob_bytes = 1ULL << 30U;
constexpr size_t max_chain = 6;
constexpr size_t small_difference = 160;

// Every frame may refer to these, which a short message would otherwise have to spell out. They are
// part of the file's format: frames count back from the end, so add to the front only.
constexpr std::string_view common_phrases =
    R"({"role":"model","parts":[{"functionCall":{"name":"","args":{"}},"thoughtSignature":")"
    R"({"role":"user","parts":[{"functionResponse":{"id":"","response":{"output":")"
    R"({"type":"reasoning","summary":[],"encrypted_content":"{"type":"function_call_output",)"
    R"("call_id":"call_{"type":"message","status":"completed","content":[{"type":"output_text",)"
    R"({"role":"tool","tool_call_id":"call_","tool_calls":[{"id":"call_","type":"function",)"
    R"("function":{"name":"","arguments":"{\"{"type":"thinking","thinking":"","signature":")"
    R"({"role":"user","content":[{"tool_use_id":"toolu_","type":"tool_result","content":")"
    R"({"role":"assistant","content":[{"type":"text","text":""},{"type":"tool_use","id":"toolu_)"
    R"(","name":"Bash","input":{"command":"","cache_control":{"type":"ephemeral"}}]})";

std::string prefix_for(std::string_view base) {
  return std::string(common_phrases).append(base);
}

Result<std::string> compress(std::string_view bytes, std::string_view base) {
  const std::string prefix = prefix_for(base);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) return fail("out of memory");
  ZSTD_CCtx_refPrefix(context.get(), prefix.data(), prefix.size());
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) return fail("cannot compress: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::optional<std::string> decompress(std::string_view frame, std::string_view base) {
  const std::string prefix = prefix_for(base);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (!context || size > max_blob_bytes) return std::nullopt;
  ZSTD_DCtx_refPrefix(context.get(), prefix.data(), prefix.size());
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), bytes.data(), size, frame.data(), frame.size()) != size) {
    return std::nullopt;
  }
  return bytes;
}

std::string short_hash(std::string_view bytes) {
  return sha256({bytes}).substr(0, 8);
}

// A way to store some bytes.
struct Packed {
  MaybeNumber base;
  std::string data;
};

// The blob, then its base, and so on to one that stands alone.
struct Link {
  std::int64_t id = 0;
  std::string bytes;
};

Result<std::vector<Link>> load_chain(Database& database, std::int64_t id) {
  std::vector<Link> chain;
  std::string hash;
  for (MaybeNumber next = id; next && chain.size() < max_chain;) {
    const std::int64_t wanted = std::exchange(next, std::nullopt).value_or(0);
    TRY(database.query("SELECT base, data, hash FROM blobs WHERE id = ?", {wanted},
                       [&](const Row& row) {
                         if (chain.empty()) hash = row.text(2);
                         next = row.maybe_number(0);
                         chain.push_back({wanted, row.text(1)});
                       }));
  }
  std::string_view prefix;
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
    link->bytes = decompress(link->bytes, prefix).value_or("");
    prefix = link->bytes;
  }
  if (chain.empty() || short_hash(prefix) != hash) {
    return fail("database: stored text {} is missing or damaged", id);
  }
  return chain;
}

// Bytes usually share the base of those that they resemble, which keeps chains short. But a change
// that has come to stay, such as a new tool, would then be paid for on every turn, so the first
// blob that has it becomes the base of the next.
Result<Packed> pack(std::string_view bytes, const std::vector<Link>& similar) {
  ASSIGN(std::string alone, compress(bytes, {}));
  if (similar.empty()) return Packed{std::nullopt, std::move(alone)};
  const Link& base = similar[similar.size() > 1 ? 1 : 0];
  ASSIGN(std::string difference, compress(bytes, base.bytes));
  Packed best{base.id, std::move(difference)};
  if (similar.size() > 1 && best.data.size() > small_difference) {
    ASSIGN(difference, compress(bytes, similar[0].bytes));
    if (difference.size() < best.data.size() / 2) {
      if (similar.size() == max_chain) return Packed{std::nullopt, std::move(alone)};
      best = {similar[0].id, std::move(difference)};
    }
  }
  if (best.data.size() < alone.size() * 3 / 4) return best;
  return Packed{std::nullopt, std::move(alone)};
}

}  // namespace

Result<std::int64_t> put_blob(Database& database, std::int64_t history, std::string_view bytes,
                              MaybeNumber similar) {
  const std::string hash = short_hash(bytes);
  ASSIGN(MaybeNumber id, database.number("SELECT max(id) FROM blobs WHERE history = ? AND hash = ?",
                                         {history, Bytes{hash}}));
  if (id) {
    // An agent could make two texts share a hash this short.
    const auto stored = get_blob(database, *id);
    if (stored && *stored == bytes) return *id;
  }
  std::vector<Link> chain;
  if (similar) {
    ASSIGN(chain, load_chain(database, *similar));
  }
  ASSIGN(const Packed packed, pack(bytes, chain));
  ASSIGN(id, database.number(
                 "INSERT INTO blobs (history, hash, base, data) VALUES (?, ?, ?, ?) RETURNING id",
                 {history, Bytes{hash}, packed.base, Bytes{packed.data}}));
  return id.value_or(0);
}

Result<std::string> get_blob(Database& database, std::int64_t id) {
  ASSIGN(std::vector<Link> chain, load_chain(database, id));
  return std::move(chain.front().bytes);
}

}  // namespace paddock::store
