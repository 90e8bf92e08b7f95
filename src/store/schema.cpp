#include "store/schema.h"

#include <array>

namespace paddock::store {
namespace {

constexpr std::int64_t application_id = 0x5061646B;  // "Padk"

// store/schema.sql
constexpr const char* todays_schema =
#include "generated/schema.inc"
    ;

// store/migrations/N.sql takes a file from format N - 1 to N.
constexpr size_t first_format = 1;
constexpr std::array migrations{
#include "generated/migrations.inc"
};
constexpr size_t todays_format = first_format + migrations.size();

// 0 for an empty file.
Result<size_t> format_of(Database& database) {
  ASSIGN(const MaybeNumber version, database.number("PRAGMA user_version"));
  return static_cast<size_t>(version.value_or(0));
}

Status bring_to_format(Database& database, size_t format, const char* sql) {
  return database.transaction(Durability::PowerLoss, [&] {
    return database.script(fmt::format("{}\nPRAGMA application_id = {}; PRAGMA user_version = {}",
                                       sql, application_id, format));
  });
}

}  // namespace

Status check_schema(Database& database) {
  ASSIGN(const MaybeNumber id, database.number("PRAGMA application_id"));
  ASSIGN(const MaybeNumber objects, database.number("SELECT count(*) FROM sqlite_schema"));
  if (id != application_id && objects != 0) return fail("this is not a Paddock database");
  ASSIGN(const size_t format, format_of(database));
  if (format > todays_format) {
    return fail("its format is version {}, and this release reads up to {}; upgrade Paddock",
                format, todays_format);
  }
  return done;
}

Status migrate(Database& database) {
  ASSIGN(size_t format, format_of(database));
  if (format == 0) return bring_to_format(database, todays_format, todays_schema);
  for (; format < todays_format; ++format) {
    TRY(bring_to_format(database, format + 1, migrations[format - first_format]));
    // A table that was rebuilt has left its old pages free.
    TRY(database.script("PRAGMA incremental_vacuum"));
  }
  return done;
}

}  // namespace paddock::store
