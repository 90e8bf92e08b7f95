#pragma once

#include "store/timeline.h"

// The timelines of many sandboxes, in the order in which their events were written.

namespace paddock::store {

struct FeedEntry {
  std::int64_t position = 0;  // among all events
  std::string sandbox_id;
  std::string sandbox_name;
  Event event;
};

struct FeedPage {
  std::vector<FeedEntry> entries;
  std::int64_t next = 0;  // the position to go on after
  bool more = false;
};

// Looks at a bounded number of events, so a page can be empty though there is more.
Result<FeedPage> read_feed(Database& database, const std::string& owner, std::int64_t after);

// The last position, and the last number on one sandbox's timeline.
Result<std::int64_t> end_of_feed(Database& database);
Result<std::int64_t> end_of_timeline(Database& database, const std::string& sandbox);

}  // namespace paddock::store
