#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/checkpoints.h"
#include "store/sandboxes.h"

// A sandbox's rows as they travel to another daemon. Each is a letter for its table, and then its
// fields: 'n' for NULL, 'i' and a number, or 's', a length and bytes. Numbers take eight bytes.

namespace paddock::store {

using RowSink = std::function<Status(std::string_view row)>;
// Gives every row to the sink, afresh at each call.
using RowSource = std::function<Status(const RowSink&)>;

// How far a sandbox had got when its rows were read.
struct Position {
  std::int64_t seq = 0;
  std::int64_t checkpoint = 0;
};

struct Departure {
  Position position;
  std::vector<Checkpoint> checkpoints;
};

// All from one moment. A table's rows come together, and new ones come after old ones.
Result<Departure> export_rows(Database& database, const std::string& sandbox, const RowSink& sink);

struct Arrival {
  SandboxRecord record;
  MaybeNumber quota;
  std::string former_id;
  std::string source;  // for its event
  RowSource rows;
};

// Tries a stranger's rows in an empty database, and returns their checkpoints, of which there is at
// least one. Their texts may come to `max_bytes`.
Result<std::vector<Checkpoint>> rehearse_import(Database& scratch, const Arrival& arrival,
                                                std::int64_t max_bytes);
// Whether the name is free and the quota has room.
Status check_room(Database& database, const Arrival& arrival);
// Makes the sandbox in one transaction, from rows that have been rehearsed.
Status import_rows(Database& database, const Arrival& arrival);

// A sandbox that is synced to object storage.
struct Synced {
  std::string id;
  std::string owner;
  bool running = false;
  bool behind = false;
  std::int64_t checkpoint = 0;
};
Status begin_syncing(Database& database, const std::string& sandbox);
Status end_syncing(Database& database, const std::string& sandbox);
Status mark_synced(Database& database, const std::string& sandbox, const Position& position);
// The seq of the last history.forgotten event, if the copy is from before it.
Result<MaybeNumber> forgotten_since_sync(Database& database, const std::string& sandbox);
// Those that run or are behind; or, with an id, that one in any state.
Result<std::vector<Synced>> list_synced(Database& database, const std::string& sandbox);

}  // namespace paddock::store
