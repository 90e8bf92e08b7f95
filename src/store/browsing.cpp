#include "store/browsing.h"

#include <algorithm>

#include "contract/events/jail.h"

namespace paddock::store {
namespace {

constexpr std::int64_t page_events = 100;
// Agents' requests wait for the same thread.
constexpr std::int64_t max_scanned = 5000;
constexpr std::int64_t max_steps = 120;

}  // namespace

Result<EventPage> browse_events(Database& database, const EventQuery& query) {
  ASSIGN(const MaybeNumber newest,
         database.number("SELECT max(seq) FROM events WHERE sandbox = ?", {query.sandbox}));
  EventPage page;
  page.newest = newest.value_or(0);
  const std::int64_t last =
      query.before > 0 ? std::min(query.before - 1, page.newest) : page.newest;
  if (last <= query.after) return page;
  std::int64_t first = std::max(query.after + 1, last - max_scanned + 1);
  const std::string kinds = to_text(to_json(query.kinds));
  TRY(database.query(
      "SELECT seq, time, kind, payload FROM events WHERE sandbox = ?1 AND seq BETWEEN ?2 AND ?3 "
      "AND (?4 = '[]' OR EXISTS (SELECT 1 FROM json_each(?4) WHERE instr(kind, value) = 1)) "
      "AND (?5 = '' OR instr(lower(kind || ' ' || coalesce(payload, '')), lower(?5))) "
      "ORDER BY seq DESC LIMIT ?6",
      {query.sandbox, first, last, kinds, query.text, page_events}, [&](const Row& row) {
        auto payload = parse_json(row.text(3));
        page.events.push_back(
            {row.number(0), row.number(1), row.text(2), payload ? std::move(*payload) : Json()});
      }));
  if (std::ssize(page.events) == page_events) first = page.events.back().seq;
  if (first > query.after + 1) page.before = first;
  return page;
}

Result<std::string> end_reason_of(Database& database, const std::string& sandbox) {
  std::string reason;
  TRY(database.query(
      "SELECT payload ->> 'reason' FROM events WHERE sandbox = ? AND kind = ? "
      "ORDER BY seq DESC LIMIT 1",
      {sandbox, events::jail_ended.name}, [&](const Row& row) { reason = row.text(0); }));
  return reason;
}

Result<Spending> spending_over_time(Database& database, const std::string& sandbox) {
  ASSIGN(const MaybeNumber span,
         database.number("SELECT max(time) - min(time) FROM charges WHERE sandbox = ?", {sandbox}));
  Spending spending{(span.value_or(0) / max_steps / 1000 + 1) * 1000, {}};
  TRY(database.query(
      "SELECT time / ?2 * ?2, "
      "total(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens), total(cost) "
      "FROM charges WHERE sandbox = ?1 AND kind != 'reserved' GROUP BY 1 ORDER BY 1",
      {sandbox, spending.step_ms}, [&](const Row& row) {
        spending.steps.push_back({row.number(0), row.number(1), row.number(2)});
      }));
  return spending;
}

}  // namespace paddock::store
