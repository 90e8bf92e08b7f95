#pragma once

#include <vector>

#include "base/json.h"
#include "store/database.h"

namespace paddock::store {

// One run of the agent that a trigger has asked for. Those of one lane run in turn.
struct Job {
  std::int64_t id = 0;
  std::string key;     // equal for repeats, which are known for 30 days
  std::string origin;  // the trigger's name; empty for Slack
  std::string lane;    // the name of its sandbox
  Json task;
  Json progress;
  bool open = true;
};

// On the disk when this returns. Nothing for a repeat; Fault::Conflict if `most` of its origin are
// open.
Result<MaybeNumber> add_job(Database& database, const Job& job, std::int64_t most);
// The oldest first, with only their ids, origins and lanes.
Result<std::vector<Job>> list_open_jobs(Database& database);
Result<Job> load_job(Database& database, std::int64_t id);
// Whether the origin has had a job in that lane; with an empty one, in any.
Result<bool> has_had_job(Database& database, const std::string& origin, const std::string& lane);

Status save_job_progress(Database& database, std::int64_t id, const Json& progress);
// Keeps only `result`.
Status close_job(Database& database, std::int64_t id, const Json& result);

// Deletes what the lane's closed jobs have kept. Fault::Conflict while one of its jobs is open.
Status forget_jobs(Database& database, const std::string& lane);

}  // namespace paddock::store
