#include "store/jobs.h"

#include "base/log.h"

namespace paddock::store {
namespace {

constexpr Duration memory = 30 * 24h;

Json json_in(const std::string& text) {
  auto value = parse_json(text);
  return value ? std::move(*value) : Json();
}

Job job_in(const Row& row) {
  return {row.number(0),        row.text(1),          row.text(2),        row.text(3),
          json_in(row.text(4)), json_in(row.text(5)), row.number(6) != 0, row.number(7)};
}

// Of any lane if that is empty.
Status strip_closed_jobs(Database& database, const std::string& lane, std::int64_t before) {
  return database.execute(
      "UPDATE jobs SET task = '{}', progress = json_remove(progress, '$.result') WHERE NOT open "
      "AND ? IN ('', lane) AND received < ? AND "
      "(task != '{}' OR json_type(progress, '$.result') NOTNULL)",
      {lane, before});
}

}  // namespace

Result<MaybeNumber> add_job(Database& database, const Job& job, std::int64_t most) {
  MaybeNumber id;
  TRY(database.transaction(Durability::PowerLoss, [&]() -> Status {
    const std::string own = job.progress.is_null() ? "" : to_text(job.progress);
    std::string progress = own.empty() ? "{}" : own;
    TRY(
        database.query("SELECT open, coalesce(json_extract(progress, '$.if_repeated'), '') FROM "
                       "jobs WHERE key = ?",
                       {job.key}, [&](const Row& row) {
                         if (own.empty()) progress = row.text(1);
                         if (row.number(0) != 0) progress.clear();
                       }));
    if (progress.empty()) return done;
    ASSIGN(
        const MaybeNumber waiting,
        database.number("SELECT count(*) FROM jobs INDEXED BY open_jobs WHERE open AND origin = ?",
                        {job.origin}));
    if (waiting >= most) return fail(Fault::Conflict, "{} runs are waiting already", most);
    TRY(
        database.execute("DELETE FROM jobs WHERE id IN (SELECT id FROM jobs ORDER BY id LIMIT 100) "
                         "AND NOT open AND received < ?",
                         {now_ms() - memory.count()}));
    TRY(database.execute("UPDATE jobs SET key = 'repeated ' || id, task = '{}' WHERE key = ?",
                         {job.key}));
    ASSIGN(id,
           database.number("INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?, 1, ?, ?) RETURNING id",
                           {job.key, job.origin, job.lane, now_ms(), to_text(job.task), progress}));
    return done;
  }));
  return id;
}

Result<std::vector<Job>> list_open_jobs(Database& database) {
  std::vector<Job> jobs;
  TRY(database.query(
      "SELECT id, origin, lane FROM jobs INDEXED BY open_jobs WHERE open ORDER BY id", {},
      [&](const Row& row) { jobs.push_back({row.number(0), "", row.text(1), row.text(2)}); }));
  return jobs;
}

Result<std::vector<Job>> list_jobs(Database& database, const std::string& origin,
                                   std::int64_t before, std::int64_t most) {
  std::vector<Job> jobs;
  TRY(database.query(
      "SELECT id, key, origin, lane, iif(open, json_remove(task, '$.payload', '$.text'), '{}'), "
      "progress, open, received FROM jobs WHERE id < ? AND ? IN ('', origin) ORDER BY id DESC "
      "LIMIT ?",
      {before, origin, most}, [&](const Row& row) { jobs.push_back(job_in(row)); }));
  return jobs;
}

Result<Job> load_job(Database& database, std::int64_t id) {
  Result<Job> job = fail(Fault::NotFound, "there is no such run");
  TRY(database.query(
      "SELECT id, key, origin, lane, task, progress, open, received FROM jobs WHERE id = ?", {id},
      [&](const Row& row) { job = job_in(row); }));
  return job;
}

Result<bool> has_had_job(Database& database, const std::string& origin, const std::string& lane) {
  ASSIGN(const MaybeNumber found,
         lane.empty() ? database.number("SELECT 1 FROM jobs WHERE origin = ? LIMIT 1", {origin})
                      : database.number("SELECT 1 FROM jobs WHERE origin = ? AND lane = ? LIMIT 1",
                                        {origin, lane}));
  return found.has_value();
}

Status save_job_progress(Database& database, std::int64_t id, const Json& progress) {
  return database.transaction(Durability::PowerLoss, [&] {
    return database.execute("UPDATE jobs SET progress = ? WHERE id = ?", {to_text(progress), id});
  });
}

Status close_job(Database& database, std::int64_t id, const Json& result, bool keeps_task) {
  return database.transaction(Durability::PowerLoss, [&] {
    return database.execute(
        "UPDATE jobs SET open = 0, task = iif(?, task, '{}'), progress = ? WHERE id = ?",
        {std::int64_t{keeps_task}, to_text(result), id});
  });
}

Status forget_jobs(Database& database, const std::string& lane) {
  ASSIGN(
      const MaybeNumber open,
      database.number("SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open AND lane = ?", {lane}));
  if (open)
    return fail(Fault::Conflict, "{} has a task that is not finished; try again after it", lane);
  return database.execute("UPDATE jobs SET task = '{}', progress = 'null' WHERE lane = ?", {lane});
}

Status strip_jobs(Database& database, const std::string& lane) {
  return strip_closed_jobs(database, lane, INT64_MAX);
}

Status strip_old_jobs(Database& database, std::optional<Duration> keep) {
  const Duration age = std::min(memory, keep.value_or(memory));
  return strip_closed_jobs(database, "", now_ms() - age.count());
}

}  // namespace paddock::store
