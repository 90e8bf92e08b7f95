#include "store/blobs.h"

#include <zstd.h>

#include "base/crypto.h"

namespace paddock::store {
namespace {

constexpr unsigned long long max_blob_bytes = 1ULL << 30U;

Result<std::string> compress(std::string_view bytes, std::string_view prefix) {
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

std::optional<std::string> decompress(std::string_view frame, std::string_view prefix) {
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

}  // namespace

Result<std::int64_t> put_blob(Database& database, const std::string& sandbox,
                              std::string_view bytes, MaybeNumber similar) {
  const std::string hash = sha256({bytes});
  ASSIGN(MaybeNumber id, database.number("SELECT id FROM blobs WHERE sandbox = ? AND hash = ?",
                                         {sandbox, Bytes{hash}}));
  if (id) return *id;

  ASSIGN(std::string data, compress(bytes, {}));
  ASSIGN(MaybeNumber base,
         database.number("SELECT coalesce(base, id) FROM blobs WHERE id = ?", {similar}));
  if (base) {
    ASSIGN(const std::string prefix, get_blob(database, *base));
    ASSIGN(std::string difference, compress(bytes, prefix));
    // Bytes that have drifted far from their base start a new one.
    if (difference.size() < data.size() / 2) {
      data = std::move(difference);
    } else {
      base.reset();
    }
  }
  ASSIGN(id, database.number(
                 "INSERT INTO blobs (sandbox, hash, base, data) VALUES (?, ?, ?, ?) RETURNING id",
                 {sandbox, Bytes{hash}, base, Bytes{data}}));
  return id.value_or(0);
}

Result<std::string> get_blob(Database& database, std::int64_t id) {
  std::optional<std::string> bytes;
  TRY(
      database.query("SELECT own.data, base.data, own.hash FROM blobs own "
                     "LEFT JOIN blobs base ON base.id = own.base WHERE own.id = ?",
                     {id}, [&](const Row& row) {
                       bytes = decompress(row.text(0), decompress(row.text(1), {}).value_or(""));
                       if (bytes && sha256({*bytes}) != row.text(2)) bytes.reset();
                     }));
  if (!bytes) return fail("database: stored text {} is missing or damaged", id);
  return std::move(*bytes);
}

}  // namespace paddock::store
