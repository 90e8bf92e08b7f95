#include "store/feed.h"

namespace paddock::store {

Result<FeedPage> read_feed(Database& database, const std::string& owner, std::int64_t after) {
  constexpr std::int64_t page_size = 1000;
  FeedPage page{.next = after};
  std::int64_t seen = 0;
  TRY(database.query(
      "SELECT e.id, s.id, s.name, e.seq, e.time, e.kind, e.payload FROM events e "
      "LEFT JOIN sandboxes s ON s.id = e.sandbox AND s.owner = ? "
      "WHERE e.id > ? ORDER BY e.id LIMIT ?",
      {owner, after, page_size}, [&](const Row& row) {
        ++seen;
        page.next = row.number(0);
        if (row.text(1).empty()) return;
        auto payload = parse_json(row.text(6));
        Event event{row.number(3), row.number(4), row.text(5),
                    payload ? std::move(*payload) : Json()};
        page.entries.push_back({page.next, row.text(1), row.text(2), std::move(event)});
      }));
  page.more = seen == page_size;
  return page;
}

Result<std::int64_t> end_of_feed(Database& database) {
  ASSIGN(const MaybeNumber last, database.number("SELECT max(id) FROM events"));
  return last.value_or(0);
}

Result<std::int64_t> end_of_timeline(Database& database, const std::string& sandbox) {
  ASSIGN(const MaybeNumber last,
         database.number("SELECT max(seq) FROM events WHERE sandbox = ?", {sandbox}));
  return last.value_or(0);
}

}  // namespace paddock::store
