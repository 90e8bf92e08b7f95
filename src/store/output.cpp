#include "store/output.h"

#include "base/units.h"
#include "store/timeline.h"

namespace paddock::store {
namespace {

constexpr size_t bytes_per_event = 16 * kib;

Status append_piece(Database& database, const std::string& sandbox, const OutputPiece& piece) {
  for (std::string_view rest = piece.bytes; !rest.empty();) {
    const size_t size = rest.size() <= bytes_per_event
                            ? rest.size()
                            : whole_characters(rest.substr(0, bytes_per_event));
    TRY(append_event(database, sandbox,
                     events::output({.stream = piece.stream == 1 ? "stdout" : "stderr",
                                     .process = piece.process,
                                     .text = printable(rest.substr(0, size), "\n\r\t")})));
    rest.remove_prefix(size);
  }
  return done;
}

}  // namespace

Status record_output(Database& database, const std::string& sandbox, const OutputBatch& batch) {
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    TRY(database.execute("INSERT OR REPLACE INTO output_progress VALUES (?, ?)",
                         {sandbox, to_text(batch.progress)}));
    for (const OutputPiece& piece : batch.pieces) TRY(append_piece(database, sandbox, piece));
    if (!batch.omitted) return done;
    return append_event(database, sandbox, events::output_omitted(*batch.omitted));
  });
}

Result<Json> load_output_progress(Database& database, const std::string& sandbox) {
  std::string text = "null";
  TRY(database.query("SELECT progress FROM output_progress WHERE sandbox = ?", {sandbox},
                     [&](const Row& row) { text = row.text(0); }));
  return parse_json(text);
}

size_t whole_characters(std::string_view bytes) {
  for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]);
    if (byte < 0x80) break;
    if (byte >= 0xC0) {
      const size_t length = 2 + (byte >= 0xE0 ? 1 : 0) + (byte >= 0xF0 ? 1 : 0);
      return bytes.size() - (length > back ? back : 0);
    }
  }
  return bytes.size();
}

}  // namespace paddock::store
