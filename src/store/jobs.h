#pragma once

#include <vector>

#include "base/json.h"
#include "base/units.h"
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
  std::int64_t received = 0;
};

// On the disk when this returns. Fault::Conflict if `most` of its origin are open. Nothing for a
// repeat, unless the earlier job is closed and there is progress to begin with: the job's own, as
// for a retry, or the earlier one's "if_repeated", as for the redelivery of a webhook that failed.
// The earlier job then hands over its key, and loses its task.
Result<MaybeNumber> add_job(Database& database, const Job& job, std::int64_t most);
// The oldest first, with only their ids, origins and lanes.
Result<std::vector<Job>> list_open_jobs(Database& database);
// The newest first, of any origin if that is empty. A task lacks its payload and its text.
Result<std::vector<Job>> list_jobs(Database& database, const std::string& origin,
                                   std::int64_t before, std::int64_t most);
Result<Job> load_job(Database& database, std::int64_t id);
// Whether the origin has had a job in that lane; with an empty one, in any.
Result<bool> has_had_job(Database& database, const std::string& origin, const std::string& lane);

Status save_job_progress(Database& database, std::int64_t id, const Json& progress);
// Keeps only `result`, and the task if it may be retried.
Status close_job(Database& database, std::int64_t id, const Json& result, bool keeps_task);

// Deletes what the lane's closed jobs have kept. Fault::Conflict while one of its jobs is open.
Status forget_jobs(Database& database, const std::string& lane);
// These two delete what closed jobs have kept of payloads and answers, and leave how they ended.
Status strip_jobs(Database& database, const std::string& lane);
// Of those that came over 30 days ago, or longer ago than `keep`.
Status strip_old_jobs(Database& database, std::optional<Duration> keep);

}  // namespace paddock::store
