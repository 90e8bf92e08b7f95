#include "store/checkpoints.h"

#include "contract/events/files.h"
#include "store/timeline.h"

#define SELECT_CHECKPOINTS                                                                     \
  "SELECT number, kind, turn, time, tree, state, exact, run, repository, left_out, witnessed " \
  "FROM checkpoints WHERE sandbox = ?1 "

namespace paddock::store {
namespace {

using Checkpoints = std::vector<Checkpoint>;

Result<Checkpoints> select_checkpoints(Database& database, const char* sql, Values values) {
  Checkpoints found;
  TRY(database.query(sql, values, [&](const Row& row) {
    found.push_back({row.number(0), row.text(1), row.number(2), row.number(3), row.text(4),
                     row.text(5), row.number(6) != 0, row.text(7), row.text(8), row.text(9),
                     row.text(10)});
  }));
  return found;
}

Result<Checkpoints> select_at(Database& database, const std::string& sandbox,
                              const std::string& point) {
  if (const auto turn = parse_number(point))
    return select_checkpoints(database, SELECT_CHECKPOINTS "AND kind = 'turn' AND turn = ?2",
                              {sandbox, turn});
  if (const auto number = point.starts_with('c') ? parse_number(point.substr(1)) : std::nullopt)
    return select_checkpoints(database, SELECT_CHECKPOINTS "AND number = ?2", {sandbox, number});
  if (point == "start")
    return select_checkpoints(database, SELECT_CHECKPOINTS "ORDER BY number LIMIT 1", {sandbox});
  if (point == "last")
    return select_checkpoints(database, SELECT_CHECKPOINTS "ORDER BY number DESC LIMIT 1",
                              {sandbox});
  if (point == "run" || point == "end") {
    return select_checkpoints(database,
                              SELECT_CHECKPOINTS "AND kind = ?2 ORDER BY number DESC LIMIT 1",
                              {sandbox, point == "run" ? "start" : "end"});
  }
  return fail(Fault::Invalid,
              R"("{}" names no checkpoint; write a turn's number, cN, start, run, end or last)",
              printable(shorten(point, 40)));
}

Status insert_checkpoint(Database& database, const std::string& sandbox,
                         const Checkpoint& checkpoint) {
  return database.execute(
      "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {sandbox, checkpoint.number, checkpoint.kind, checkpoint.turn, checkpoint.time,
       Bytes{checkpoint.tree}, Bytes{checkpoint.state}, checkpoint.exact ? 1 : 0, checkpoint.run,
       Bytes{checkpoint.repository}, Bytes{checkpoint.left_out}, checkpoint.witnessed});
}

}  // namespace

Result<Checkpoint> add_checkpoint(Database& database, const std::string& sandbox,
                                  const Checkpoint& checkpoint) {
  Checkpoint added = checkpoint;
  // A turn's waits for the next commit that must survive a power cut, which is never far off. A
  // start with no files has nothing that undo could have to bring back.
  const bool is_blank = added.kind == "start" && added.tree.empty() && added.state.empty() &&
                        added.repository.empty();
  const Durability durability =
      added.kind == "turn" || is_blank ? Durability::ProcessCrash : Durability::PowerLoss;
  TRY(database.transaction(durability, [&]() -> Status {
    ASSIGN(const MaybeNumber turns,
           database.number("SELECT coalesce(turns, 0) FROM sandboxes LEFT JOIN histories "
                           "ON sandbox = sandboxes.id WHERE sandboxes.id = ?",
                           {sandbox}));
    if (!turns) return fail(Fault::NotFound, "the sandbox has been removed");
    ASSIGN(const Checkpoints last, select_at(database, sandbox, "last"));
    added.number = last.empty() ? 1 : last[0].number + 1;
    if (added.kind != "turn") added.turn = *turns;
    TRY(insert_checkpoint(database, sandbox, added));
    const bool changed = !last.empty() && last[0].tree != added.tree;
    if (added.kind == "turn" && !changed && added.exact) return done;
    return append_event(database, sandbox,
                        events::checkpoint_taken({.checkpoint = added.number,
                                                  .at = added.kind,
                                                  .turn = added.turn,
                                                  .changed = changed,
                                                  .exact = added.exact}));
  }));
  return added;
}

Result<Checkpoints> list_checkpoints(Database& database, const std::string& sandbox) {
  return select_checkpoints(database, SELECT_CHECKPOINTS "ORDER BY number", {sandbox});
}

Result<Checkpoint> find_checkpoint(Database& database, const std::string& sandbox,
                                   const std::string& point) {
  ASSIGN(Checkpoints found, select_at(database, sandbox, lower(trim(point))));
  if (!found.empty()) return std::move(found.front());
  return fail(Fault::NotFound, "there is no checkpoint for {}{}; `paddock checkpoints` lists them",
              parse_number(point) ? "turn " : "", printable(point));
}

Result<Strings> landmark_trees(Database& database, const std::string& sandbox) {
  Strings trees;
  for (const char* point : {"start", "run", "last"}) {
    ASSIGN(const Checkpoints found, select_at(database, sandbox, point));
    if (!found.empty() && !contains(trees, found[0].tree)) trees.push_back(found[0].tree);
  }
  return trees;
}

Result<Strings> checkpoint_trees(Database& database, const std::string& owner) {
  Strings trees;
  TRY(database.query(
      "WITH own AS (SELECT checkpoints.* FROM checkpoints JOIN sandboxes ON id = sandbox "
      "WHERE owner = ?) SELECT tree FROM own UNION SELECT state FROM own "
      "UNION SELECT repository FROM own UNION SELECT left_out FROM own",
      {owner}, [&](const Row& row) { trees.push_back(row.text(0)); }));
  std::erase(trees, "");
  return trees;
}

}  // namespace paddock::store
