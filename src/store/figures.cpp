#include "store/figures.h"

#include "base/log.h"

namespace paddock::store {
namespace {

// total() cannot overflow, as sum() could.
Result<Amount> spent_since(Database& database, const std::string& owner, std::int64_t day) {
  Amount spent;
  TRY(database.query(
      "SELECT total(turns), total(tokens), total(cost) FROM spending WHERE subject = ? AND day >= "
      "?",
      {owner, day},
      [&](const Row& row) { spent = {row.number(0), row.number(1), row.number(2)}; }));
  return spent;
}

Result<std::map<std::string, Backlog>> backlogs(Database& database, const char* sql) {
  std::map<std::string, Backlog> found;
  TRY(database.query(sql, {},
                     [&](const Row& row) { found[row.text(0)] = {row.number(1), row.number(2)}; }));
  return found;
}

}  // namespace

Result<Figures> read_figures(Database& database, const Strings& owners, const EventCounts& known) {
  Figures figures;
  ASSIGN(figures.events, count_events(database, known));
  for (const std::string& owner : owners) {
    ASSIGN(figures.spent[owner], spent_since(database, owner, 0));
    ASSIGN(figures.spent_today[owner], spent_since(database, owner, day_of(now_ms())));
  }
  ASSIGN(const MaybeNumber reserved,
         database.number(
             "SELECT count(*) FROM charges INDEXED BY charges_reserved WHERE kind = 'reserved'"));
  figures.calls_under_way = reserved.value_or(0);
  ASSIGN(figures.open_jobs,
         backlogs(database,
                  "SELECT origin, count(*), min(received) FROM jobs INDEXED BY open_jobs "
                  "WHERE open GROUP BY origin"));
  // No event is ever deleted, so the ids count them.
  ASSIGN(figures.unshipped,
         backlogs(database,
                  "SELECT substr(name, 1, instr(name, ':') - 1), "
                  "max(0, ifnull((SELECT max(id) FROM events), 0) - shipped), "
                  "(SELECT time FROM events WHERE id > shipped ORDER BY id LIMIT 1) "
                  "FROM sinks WHERE shipped IS NOT NULL"));
  return figures;
}

Status try_a_write(Database& database) {
  return database.execute(
      "INSERT INTO sinks (name) VALUES ('') ON CONFLICT DO UPDATE SET syncs = syncs + 1");
}

}  // namespace paddock::store
