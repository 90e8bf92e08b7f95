#include "store/commands.h"

#include "base/log.h"

namespace paddock::store {
namespace {

#define COMMAND_COLUMNS \
  "process, request, started_at, ended_at, exit_code, reason, stdout_bytes, stderr_bytes"

CommandRecord command_in(const Row& row) {
  const auto parsed = parse_json(row.text(1));
  const Json request = parsed ? *parsed : Json();
  CommandRecord command{.process = row.number(0),
                        .arguments = strings_of(request, "arguments"),
                        .cwd = text_of(request, "cwd"),
                        .tag = text_of(request, "tag"),
                        .by = text_of(request, "by"),
                        .terminal = flag_of(request, "terminal"),
                        .attached = flag_of(request, "attached"),
                        .started_at = row.number(2),
                        .ended_at = row.maybe_number(3),
                        .exit_code = row.maybe_number(4),
                        .reason = row.text(5)};
  command.output[0].end = static_cast<std::uint64_t>(row.number(6));
  command.output[1].end = static_cast<std::uint64_t>(row.number(7));
  return command;
}

// The newest row stays, since it says which numbers have been used, and so does `spared`, whose
// client has yet to read it.
Status trim_commands(Database& database, const std::string& sandbox, std::int64_t spared) {
  TRY(database.execute(
      "DELETE FROM commands WHERE rowid IN (SELECT rowid FROM commands WHERE sandbox = ?1 AND "
      "ended_at NOT NULL ORDER BY ended_at DESC LIMIT -1 OFFSET ?2) AND process != ?3 AND "
      "process < (SELECT max(process) FROM commands WHERE sandbox = ?1)",
      {sandbox, max_ended_commands, spared}));
  ASSIGN(const MaybeNumber kept,
         database.number("SELECT sum(kept_bytes) FROM commands WHERE sandbox = ?", {sandbox}));
  if (kept.value_or(0) <= max_kept_output) return done;
  return database.execute(
      "UPDATE commands SET stdout = x'', stderr = x'', kept_bytes = 0, stdout_from = stdout_bytes, "
      "stderr_from = stderr_bytes WHERE process != ?3 AND rowid IN (SELECT id FROM (SELECT rowid "
      "AS id, sum(kept_bytes) OVER (ORDER BY ended_at DESC, rowid DESC) AS total FROM commands "
      "WHERE sandbox = ?1 AND kept_bytes > 0) WHERE total > ?2)",
      {sandbox, max_kept_output, spared});
}

}  // namespace

Status begin_command(Database& database, const std::string& sandbox, const CommandRecord& command) {
  const std::string request = to_text(JsonObject{{"arguments", to_json(command.arguments)},
                                                 {"cwd", command.cwd},
                                                 {"tag", command.tag},
                                                 {"by", command.by},
                                                 {"terminal", command.terminal},
                                                 {"attached", command.attached}});
  return database.transaction(Durability::ProcessCrash, [&] {
    return database.execute(
        "INSERT INTO commands (sandbox, process, request, started_at) VALUES (?, ?, ?, ?)",
        {sandbox, command.process, request, command.started_at});
  });
}

Status end_command(Database& database, const std::string& sandbox, const CommandRecord& command) {
  const StreamTail& out = command.output[0];
  const StreamTail& err = command.output[1];
  const auto number = [](std::uint64_t size) { return static_cast<std::int64_t>(size); };
  return database.transaction(Durability::ProcessCrash, [&]() -> Status {
    TRY(database.execute(
        "UPDATE commands SET ended_at = ?, exit_code = ?, reason = ?, stdout_bytes = ?, "
        "stderr_bytes = ?, kept_bytes = ?, stdout_from = ?, stderr_from = ?, stdout = ?, "
        "stderr = ? WHERE sandbox = ? AND process = ? AND ended_at IS NULL",
        {command.ended_at, command.exit_code, command.reason, number(out.end), number(err.end),
         number(out.bytes.size() + err.bytes.size()), number(out.from), number(err.from),
         Bytes{out.bytes}, Bytes{err.bytes}, sandbox, command.process}));
    return trim_commands(database, sandbox, command.process);
  });
}

Status lose_commands(Database& database, const std::string& sandbox,
                     const std::set<std::int64_t>& alive) {
  return database.execute(
      "UPDATE commands SET ended_at = ?, reason = 'lost' WHERE sandbox = ? AND ended_at IS NULL "
      "AND process NOT IN (SELECT value FROM json_each(?))",
      {now_ms(), sandbox, to_text(JsonArray(alive.begin(), alive.end()))});
}

Status drop_main_command(Database& database, const std::string& sandbox) {
  return database.execute("DELETE FROM commands WHERE sandbox = ? AND process = 1", {sandbox});
}

Result<CommandRecord> load_command(Database& database, const std::string& sandbox,
                                   const std::int64_t& process) {
  Result<CommandRecord> found = fail(Fault::NotFound, "there is no such command on record");
  TRY(database.query("SELECT " COMMAND_COLUMNS ", stdout_from, stderr_from, stdout, stderr "
                     "FROM commands WHERE sandbox = ? AND process = ?",
                     {sandbox, process}, [&](const Row& row) {
                       found = command_in(row);
                       for (const int stream : {0, 1}) {
                         StreamTail& tail = found->output.at(stream);
                         tail.from = static_cast<std::uint64_t>(row.number(8 + stream));
                         tail.bytes = row.text(10 + stream);
                       }
                     }));
  return found;
}

Result<std::vector<CommandRecord>> list_commands(Database& database, const std::string& sandbox,
                                                 const CommandFilter& filter) {
  std::vector<CommandRecord> commands;
  TRY(database.query("SELECT " COMMAND_COLUMNS " FROM commands WHERE sandbox = ?1 AND process > ?2 "
                     "AND (?3 IS NULL OR ?3 = (ended_at IS NULL)) ORDER BY process LIMIT ?4",
                     {sandbox, filter.after, MaybeNumber(filter.running), filter.limit},
                     [&](const Row& row) { commands.push_back(command_in(row)); }));
  return commands;
}

Result<std::int64_t> last_command_number(Database& database, const std::string& sandbox) {
  ASSIGN(const MaybeNumber last,
         database.number("SELECT max(process) FROM commands WHERE sandbox = ?", {sandbox}));
  return last.value_or(0);
}

#undef COMMAND_COLUMNS

}  // namespace paddock::store
