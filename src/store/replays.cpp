#include "store/replays.h"

namespace paddock::store {

Result<std::vector<events::ReplayTurn>> replay_steps(Database& database,
                                                     const std::string& sandbox) {
  std::vector<events::ReplayTurn> steps;
  TRY(database.query("SELECT payload FROM events WHERE sandbox = ? AND kind = ? ORDER BY seq",
                     {sandbox, events::replay_turn.name}, [&](const Row& row) {
                       const auto payload = parse_json(row.text(0));
                       if (!payload) return;
                       if (auto step = contract::decode<events::ReplayTurn>(*payload))
                         steps.push_back(std::move(*step));
                     }));
  return steps;
}

}  // namespace paddock::store
