#include "cli/timeline.h"

namespace paddock::cli {

Task<Result<std::int64_t>> read_timeline(Client& client, std::string name, std::int64_t after,
                                         const PageReader& take) {
  CO_ASSIGN(const Json end, co_await client.get(sandbox_path(name, "/events?after=now")));
  while (after < number_of(end, "next")) {
    const std::string target = sandbox_path(name, fmt::format("/events?after={}", after));
    CO_ASSIGN(const Json page, co_await client.get(target));
    if (array_of(page, "events").empty()) break;
    take(array_of(page, "events"));
    after = number_of(page, "next");
  }
  co_return after;
}

}  // namespace paddock::cli
