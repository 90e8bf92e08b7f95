#include "store/jobs.h"

#include "base/log.h"
#include "base/units.h"

namespace paddock::store {
namespace {

constexpr Duration memory = 30 * 24h;

Json json_in(const std::string& text) {
  auto value = parse_json(text);
  return value ? std::move(*value) : Json();
}

}  // namespace

Result<MaybeNumber> add_job(Database& database, const Job& job, std::int64_t most) {
  MaybeNumber id;
  TRY(database.transaction(Durability::PowerLoss, [&]() -> Status {
    // A closed job lets a repeat through if it has kept the progress for that to begin with.
    std::string progress = "{}";
    TRY(database.query(
        "SELECT coalesce(iif(open, NULL, json_extract(progress, '$.if_repeated')), '') FROM jobs "
        "WHERE key = ?",
        {job.key}, [&](const Row& row) { progress = row.text(0); }));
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
    TRY(database.execute("DELETE FROM jobs WHERE key = ?", {job.key}));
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

Result<Job> load_job(Database& database, std::int64_t id) {
  Result<Job> job = fail(Fault::NotFound, "there is no such run");
  TRY(database.query("SELECT key, origin, lane, task, progress, open FROM jobs WHERE id = ?", {id},
                     [&](const Row& row) {
                       job = Job{id,
                                 row.text(0),
                                 row.text(1),
                                 row.text(2),
                                 json_in(row.text(3)),
                                 json_in(row.text(4)),
                                 row.number(5) != 0};
                     }));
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

Status close_job(Database& database, std::int64_t id, const Json& result) {
  return database.transaction(Durability::PowerLoss, [&] {
    return database.execute("UPDATE jobs SET open = 0, task = '{}', progress = ? WHERE id = ?",
                            {to_text(result), id});
  });
}

Status forget_jobs(Database& database, const std::string& lane) {
  ASSIGN(
      const MaybeNumber open,
      database.number("SELECT 1 FROM jobs INDEXED BY open_jobs WHERE open AND lane = ?", {lane}));
  if (open)
    return fail(Fault::Conflict, "{} has a task that is not finished; try again after it", lane);
  return database.execute("UPDATE jobs SET progress = 'null' WHERE lane = ?", {lane});
}

}  // namespace paddock::store
