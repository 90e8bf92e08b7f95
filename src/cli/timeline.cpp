#include "cli/timeline.h"

namespace paddock::cli {

Task<Result<std::int64_t>> read_timeline(Client& client, std::string name, std::int64_t after,
                                         const PageReader& take) {
  contract::EventsQuery query{"now"};
  CO_ASSIGN(const auto end, co_await client.call(routes::list_events(name, query)));
  while (after < end.next) {
    query.after = std::to_string(after);
    CO_ASSIGN(const auto page, co_await client.call(routes::list_events(name, query)));
    if (page.events.empty()) break;
    take(page.events);
    after = page.next;
  }
  co_return after;
}

}  // namespace paddock::cli
