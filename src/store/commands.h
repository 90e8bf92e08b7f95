#pragma once

#include <array>
#include <set>

#include "base/json.h"
#include "base/units.h"
#include "store/database.h"

// The commands that run or have run in a sandbox.

namespace paddock::store {

// For each sandbox. What ended first goes first, and of a command its output before the rest.
inline constexpr std::int64_t max_ended_commands = 1000;
inline constexpr std::int64_t max_kept_output = 16 * mib;

// The end of one stream.
struct StreamTail {
  std::uint64_t from = 0;  // the offset of `bytes`
  std::uint64_t end = 0;
  std::string bytes;
};
using OutputTails = std::array<StreamTail, 2>;  // of stdout and stderr

struct CommandRecord {
  std::int64_t process = 0;
  Strings arguments;
  std::string cwd;
  std::string tag;
  std::string by;
  bool terminal = false;
  bool attached = false;  // its client takes the output, and so none is kept
  std::int64_t started_at = 0;
  MaybeNumber ended_at;
  MaybeNumber exit_code;
  std::string reason;
  OutputTails output;
};

struct CommandFilter {
  std::int64_t after = 0;
  std::optional<bool> running;
  std::int64_t limit = INT64_MAX;
};

Status begin_command(Database& database, const std::string& sandbox, const CommandRecord& command);
// Only the first end counts.
Status end_command(Database& database, const std::string& sandbox, const CommandRecord& command);
// Ends, without an exit code, those that are on record as running and are not `alive`.
Status lose_commands(Database& database, const std::string& sandbox,
                     const std::set<std::int64_t>& alive);
// Each jail's main command has the same number.
Status drop_main_command(Database& database, const std::string& sandbox);

Result<CommandRecord> load_command(Database& database, const std::string& sandbox,
                                   const std::int64_t& process);
// Without the bytes of their output.
Result<std::vector<CommandRecord>> list_commands(Database& database, const std::string& sandbox,
                                                 const CommandFilter& filter);
Result<std::int64_t> last_command_number(Database& database, const std::string& sandbox);

}  // namespace paddock::store
