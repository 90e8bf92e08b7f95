#include "store/missed_checkpoints.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace paddock::store {
namespace {

// On a full disk, the failure cannot be recorded either.
Result<std::optional<MissedCheckpoint>> unrecorded_end(Database& database,
                                                       const std::string& sandbox) {
  std::optional<MissedCheckpoint> missed;
  TRY(database.query(
      "SELECT (SELECT max(time) FROM checkpoints WHERE sandbox = ?1 AND kind IN ('start', 'turn')) "
      "FROM sandboxes, (SELECT kind, time FROM checkpoints WHERE sandbox = ?1 "
      "AND kind IN ('start', 'end') ORDER BY number DESC LIMIT 1) "
      "WHERE id = ?1 AND NOT running AND kind = 'start' AND started_at >= time",
      {sandbox}, [&](const Row& row) { missed = {"end", 0, row.number(0), "none was recorded"}; }));
  return missed;
}

bool stands_for(const MissedCheckpoint& missed, const std::string& point) {
  if (const auto turn = parse_number(point)) return missed.at == "turn" && missed.turn == *turn;
  if (point == "run" || point == "start") return missed.at == "start";
  return point == "last" || (point == "end" && missed.at != "turn");
}

}  // namespace

std::string MissedCheckpoint::text() const {
  const std::string when =
      at == "turn" ? fmt::format("turn {}", turn) : fmt::format("a run's {}", at);
  return printable(fmt::format("the checkpoint at {} failed ({})", when, why));
}

Result<std::vector<MissedCheckpoint>> missed_checkpoints(Database& database,
                                                         const std::string& sandbox) {
  std::vector<MissedCheckpoint> missed;
  TRY(database.query(
      "SELECT coalesce(payload ->> 'at', 'start'), coalesce(payload ->> 'turn', 0), time, "
      "coalesce(payload ->> 'why', 'the reason has been deleted') FROM events "
      "WHERE sandbox = ? AND kind = 'checkpoint.failed' ORDER BY seq",
      {sandbox}, [&](const Row& row) {
        missed.push_back({row.text(0), row.number(1), row.number(2), row.text(3)});
      }));
  ASSIGN(const auto end, unrecorded_end(database, sandbox));
  const auto is_known = [&](const MissedCheckpoint& one) {
    return end && one.at == "end" && one.time >= end->time;
  };
  if (end && std::ranges::none_of(missed, is_known)) missed.push_back(*end);
  return missed;
}

Result<Checkpoint> require_checkpoint(Database& database, const std::string& sandbox,
                                      const std::string& point) {
  Result<Checkpoint> found = find_checkpoint(database, sandbox, point);
  const std::string name = lower(trim(point));
  const bool means_latest = name == "run" || name == "end" || name == "last";
  if (found ? !means_latest : found.error().kind != Fault::NotFound) return found;
  ASSIGN(const auto missed, missed_checkpoints(database, sandbox));
  for (const MissedCheckpoint& one : std::views::reverse(missed)) {
    if (stands_for(one, name) && (!found || one.time >= found->time))
      return fail(Fault::Conflict, "{}; `paddock checkpoints` lists those that can be named",
                  one.text());
  }
  return found;
}

}  // namespace paddock::store
