#pragma once

#include <string>
#include <vector>

#include "store/database.h"
#include "store/heads.h"

// A restore takes every timeline back, which is just what tampering does. So it leaves a mark on
// the daemon's timeline, signed with the audit key, that says where each timeline stood in the
// backup.

namespace paddock::store {

// Leaves the mark, and cuts the records' ties to the processes of the machine that they came from.
Status mark_restored(Database& database, const AuditKey& key, const std::string& backup_time);

struct Restore {
  std::int64_t seq = 0;  // of its mark
  std::string backup_time;
  std::string time;
  // Whether the key signed it, and the events that it speaks of are still those of the backup.
  bool is_sound = false;
  std::map<std::string, std::int64_t> lengths;  // of the backup's timelines

  // Whether the head is of events that came after the backup, and were lost by this restore.
  bool has_lost(const Head& head) const;
};

Result<std::vector<Restore>> find_restores(Database& database, const AuditKey& key);

}  // namespace paddock::store
