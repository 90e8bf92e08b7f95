#include "store/replays.h"

namespace paddock::store {

Result<JsonArray> replay_steps(Database& database, const std::string& sandbox) {
  JsonArray steps;
  TRY(database.query(
      "SELECT payload FROM events WHERE sandbox = ? AND kind = 'replay.turn' ORDER BY seq",
      {sandbox}, [&](const Row& row) {
        if (auto step = parse_json(row.text(0))) steps.push_back(std::move(*step));
      }));
  return steps;
}

}  // namespace paddock::store
