#pragma once

#include <map>

#include "store/timeline.h"

namespace paddock::store {

// Writes the timeline `daemon_timeline`. Nothing waits on its success, since `paddock rm` and
// `paddock stop` must work on a full disk: what cannot be written goes to the daemon's log.
//
// An event that may come often is written the first time, and then only counted. When the period
// ends it is written once more, with `repeats`.
class DaemonTimeline {
 public:
  static constexpr Duration period = 5min;
  // How many different events of one kind strangers get in a period.
  static constexpr size_t max_of_strangers = 10;

  DaemonTimeline(Loop& loop, Store& store) : loop_(loop), store_(store) {}

  Task<> record(events::Entry event);
  Task<> record_or_count(events::Entry event);
  // For what anyone can cause. Past `max_of_strangers`, the rest share one count, as `others`.
  void record_within_bounds(events::Entry event);
  // Ends the period now.
  Task<> write_counts();

  // How often record_within_bounds() has had that kind, whether it was written or counted.
  std::int64_t attempts(std::string_view kind) const;

 private:
  struct Counts {
    std::map<std::string, std::int64_t> repeats;  // by payload
    std::int64_t others = 0;
  };

  Counts& counts_of(std::string_view kind);
  Task<> write_counts_later();
  Task<> write(std::string_view kind, std::string payload);

  Loop& loop_;
  Store& store_;
  std::map<std::string_view, Counts> counts_;
  std::map<std::string_view, std::int64_t> attempts_;
  bool is_timed_ = false;
};

}  // namespace paddock::store
