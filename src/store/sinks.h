#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/database.h"
#include "store/heads.h"

// The durable cursors of the places that events are shipped to. A cursor is an id of `events`,
// which orders the events of all sandboxes.

namespace paddock::store {

struct Cursor {
  MaybeNumber shipped;  // unset for a sink that takes only heads
  std::int64_t signed_to = 0;
};

// One event or signed head, as it is shipped.
struct Line {
  std::string sandbox;
  std::string kind;  // of a head: "head"
  std::string json;
};

struct Parcel {
  std::vector<Line> lines;
  Cursor next;  // to be saved once they have arrived
};

// Makes these the sinks that take events. A new one starts at the first event.
Status register_sinks(Database& database, const Strings& names);

// The events that the sink lacks, up to about 1 MiB.
Result<Parcel> next_events(Database& database, const std::string& sink);

struct DueHeads {
  std::vector<Head> heads;
  Cursor next;
};
// The heads of the timelines that have grown since the sink last got theirs.
Result<DueHeads> next_heads(Database& database, const std::string& sink);

Status save_cursor(Database& database, const std::string& sink, const Cursor& cursor);

// The head of each timeline of the owner's, or of everyone's.
Result<std::vector<Head>> current_heads(Database& database,
                                        const std::optional<std::string>& owner);

}  // namespace paddock::store
