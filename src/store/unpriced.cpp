#include "store/unpriced.h"

#include <algorithm>

#include "base/json.h"

namespace paddock::store {

Unpriced Unpriced::in(const Row& row, int first_column) {
  Unpriced unpriced{.cost = row.number(first_column + 1)};
  if (auto models = parse_json(row.text(first_column)))
    unpriced.models = strings_of(JsonObject{{"models", std::move(*models)}}, "models");
  std::ranges::sort(unpriced.models);
  return unpriced;
}

Result<Unpriced> unpriced_since(Database& database, const std::string& owner,
                                const std::string& sandbox, std::int64_t time) {
  static const std::string sql = fmt::format(
      "SELECT {} FROM charges WHERE NOT priced AND owner = ?1 AND time >= ?3 "
      "AND ?2 IN ('', sandbox) AND kind != 'reserved'",
      Unpriced::columns);
  Unpriced unpriced;
  TRY(database.query(sql.c_str(), {owner, sandbox, time},
                     [&](const Row& row) { unpriced = Unpriced::in(row, 0); }));
  return unpriced;
}

}  // namespace paddock::store
