#include <algorithm>

#include "base/files.h"
#include "plan/agent/arrival.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

constexpr size_t max_database_bytes = 512 * mib;

// SQLite keeps the latest changes in a second file.
std::optional<std::int64_t> last_change(const std::string& home, const std::string& path) {
  const auto main = version_in(home, path);
  if (!main) return std::nullopt;
  return std::max(main->time, version_in(home, path + "-wal").value_or(Version()).time);
}

// What follows such a flag, if it can be a conversation's id.
std::string id_after(Strings::const_iterator flag, const Strings& arguments) {
  constexpr size_t min_size = 20;
  const bool has_one =
      flag + 1 != arguments.end() && flag[1].size() >= min_size && is_word(flag[1], "-_");
  return has_one ? flag[1] : "";
}

}  // namespace

Status bring_database(const Arrival& arrival, const std::string& path, const Strings& arguments) {
  const std::string& home = arrival.layout.home_source;
  const Strings& flags = arrival.sandbox.profile.agent.continue_flags;
  if (version_in(home, path)) return done;
  if (exists(arrival.caller.place_of(path))) {
    arrival.notices.push_back(fmt::format(
        "the conversations in ~/{} stay outside, since that file has every project's", path));
  }
  std::multimap<std::int64_t, const Lender*, std::greater<>> latest_first;
  for (const Lender& lender : arrival.lenders) {
    const auto time = last_change(lender.home, path);
    if (time && lender.ledger.place == arrival.ledger.place) latest_first.emplace(*time, &lender);
  }
  const auto flag = std::ranges::find_first_of(arguments, flags);
  if (flag == arguments.end() && !latest_first.empty()) {
    arrival.notices.push_back(
        fmt::format("this agent has an earlier run's conversations only if it is started with {}",
                    join(flags, " or ")));
  }
  if (flag == arguments.end()) return done;
  const std::string id = id_after(flag, arguments);
  for (const auto& [time, lender] : latest_first) {
    const std::string source = join_path(lender->home, path);
    ASSIGN(const std::string main, workspace::read_plain_file(source, max_database_bytes));
    const auto log = workspace::read_plain_file(source + "-wal", max_database_bytes);
    if (!contains(main, id) && !(log && contains(*log, id))) continue;
    TRY(put_in_home(home, path, main));
    if (log) TRY(put_in_home(home, path + "-wal", *log));
    break;
  }
  return done;
}

}  // namespace paddock::plan
