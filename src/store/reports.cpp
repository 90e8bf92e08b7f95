#include "store/reports.h"

#include <algorithm>
#include <tuple>

#include "store/sandboxes.h"

namespace paddock::store {
namespace {

// Few clients say which thread is which. The longest is taken for the main one, and one that holds
// a dialogue of its own between two of the main thread's turns for a subagent.
void classify(std::vector<Thread>& threads) {
  if (threads.empty()) return;
  const auto weight = [](const Thread& thread) {
    return std::tuple(thread.agent.empty(), thread.turns, thread.tokens);
  };
  const Thread& main = *std::ranges::max_element(threads, {}, weight);
  for (Thread& thread : threads) {
    const bool overlaps = thread.first_turn > main.first_turn && thread.first_turn < main.last_turn;
    if (&thread == &main) {
      thread.kind = "main";
    } else if (!thread.agent.empty() ||
               (overlaps && thread.turns > 1 && thread.conversation.empty())) {
      thread.kind = "subagent";
    } else {
      thread.kind = "side";
    }
  }
}

Status add_unpriced(Database& database, const std::string& sandbox, std::vector<Thread>& threads) {
  static const std::string sql = fmt::format(
      "SELECT thread, {} FROM charges JOIN turns ON turns.sandbox = ?1 AND number = turn "
      "WHERE charges.sandbox = ?1 AND NOT priced GROUP BY thread",
      Unpriced::columns);
  std::map<std::int64_t, Unpriced> found;
  TRY(database.query(sql.c_str(), {sandbox},
                     [&](const Row& row) { found[row.number(0)] = Unpriced::in(row, 1); }));
  for (Thread& thread : threads) thread.unpriced = found[thread.number];
  return done;
}

Result<std::string> charged_sandbox(Database& database, const UsageQuery& query) {
  if (query.sandbox.empty()) return std::string();
  const auto record = find_sandbox(database, query.owner, query.sandbox);
  if (record) return record->id;
  ASSIGN(const MaybeNumber removed,
         database.number("SELECT 1 FROM charges WHERE sandbox = ? AND owner = ? LIMIT 1",
                         {query.sandbox, query.owner}));
  if (removed) return query.sandbox;
  return record.error();
}

}  // namespace

Result<std::vector<Thread>> list_threads(Database& database, const std::string& sandbox) {
  std::vector<Thread> threads;
  TRY(database.query(
      "SELECT sums.*, agent, conversation, model FROM ("
      "  SELECT thread, min(number) AS first, max(number), count(*),"
      "  total(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens),"
      "  total((SELECT total(cost) FROM charges WHERE sandbox = ?1 AND turn = number))"
      "  FROM turns WHERE sandbox = ?1 GROUP BY thread) sums "
      "CROSS JOIN turns ON sandbox = ?1 AND number = first ORDER BY first",
      {sandbox}, [&](const Row& row) {
        threads.push_back({row.number(0), "", row.text(6), row.text(7), row.text(8), row.number(1),
                           row.number(2), row.number(3), row.number(4), row.number(5)});
      }));
  TRY(add_unpriced(database, sandbox, threads));
  classify(threads);
  return threads;
}

Result<std::vector<UsageRow>> sum_usage(Database& database, const UsageQuery& query) {
  if (!contains(split("day model sandbox caller profile trigger requester", " "), query.by)) {
    return fail(Fault::Invalid,
                "usage is summed by day, model, sandbox, caller, profile, trigger or requester, "
                "and not by \"{}\"",
                printable(shorten(query.by, 64)));
  }
  ASSIGN(const std::string sandbox, charged_sandbox(database, query));
  // An imported charge has no owner, since it was paid elsewhere.
  static const std::string sql = fmt::format(
      "SELECT CASE ?1 WHEN 'day' THEN date(time / 1000, 'unixepoch') WHEN 'model' THEN model "
      "WHEN 'caller' THEN owner WHEN 'profile' THEN profile WHEN 'trigger' THEN origin "
      "WHEN 'requester' THEN requester ELSE sandbox END AS subject, "
      "(SELECT iif(owner = ?2, name, owner || '/' || name) FROM sandboxes "
      "WHERE ?1 = 'sandbox' AND id = sandbox), sum(turns), "
      "sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens), "
      "sum(reasoning_tokens), sum(cost), min(priced), max(estimated), {} FROM charges "
      "WHERE (owner = ?2 OR (?5 AND owner != '')) "
      "AND kind != 'reserved' AND time >= ?3 AND ?4 IN ('', sandbox) "
      "GROUP BY subject ORDER BY iif(?1 = 'day', 0, sum(cost)) DESC, subject",
      Unpriced::columns);
  std::vector<UsageRow> rows;
  TRY(database.query(
      sql.c_str(), {query.by, query.owner, query.since, sandbox, std::int64_t{query.of_all}},
      [&](const Row& row) {
        const Usage usage{row.number(3), row.number(4), row.number(5), row.number(6), 0,
                          row.number(7)};
        rows.push_back({row.text(0), row.text(1), row.number(2), usage, row.number(8),
                        row.number(9) != 0, row.number(10) != 0, Unpriced::in(row, 11)});
      }));
  return rows;
}

}  // namespace paddock::store
