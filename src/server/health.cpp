#include "server/health.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "config/daemon_config.h"
#include "jail/connection.h"
#include "store/figures.h"

namespace paddock::server {
namespace {

constexpr std::int64_t least_free_bytes = 64 * mib;
constexpr std::uint64_t least_free_inodes = 1000;

std::int64_t bytes_in(const std::string& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? status.st_size : 0;
}

Status measure_disk(const StateFolder& state, DiskFigures& figures) {
  struct statvfs disk{};
  if (statvfs(state.path().c_str(), &disk) != 0) return os_error("cannot measure the state folder");
  figures = {.size = static_cast<std::int64_t>(disk.f_blocks * disk.f_frsize),
             .free = static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize),
             .database = bytes_in(state.database()) + bytes_in(state.database() + "-wal")};
  if (figures.size > 0 && figures.free < least_free_bytes)
    return fail("less than {} is free for the state folder", format_size(least_free_bytes));
  if (disk.f_files > 0 && disk.f_favail < least_free_inodes)
    return fail("fewer than {} inodes are free for the state folder", least_free_inodes);
  return done;
}

}  // namespace

Health::Health(const Facilities& facilities, const audit::Audit& audit,
               triggers::Triggers& triggers)
    : facilities_(facilities), audit_(audit), triggers_(triggers) {
  Loop& loop = facilities.loop;
  parts_.push_back({"launcher", true, {loop, 0s, [this] { return look_at_launcher(); }}});
  parts_.push_back({"database", true, {loop, 2s, [this] { return look_at_database(); }}});
  parts_.push_back({"disk", true, {loop, 0s, [this] { return look_at_disk(); }}});
  parts_.push_back({"slack", false, {loop, 30s, [this] { return look_at_slack(); }}});
}

Task<api::Checks> Health::check() {
  const auto deadline = Probe::Clock::now() + Probe::patience;
  std::vector<std::uint64_t> looks;
  looks.reserve(parts_.size());
  for (Part& part : parts_) looks.push_back(part.probe.ask());
  api::Checks checks;
  for (Part& part : parts_) {
    const Status outcome = co_await part.probe.answer(looks[checks.size()], deadline);
    checks.push_back({part.name, part.is_vital, outcome ? "" : printable(outcome.error().message)});
  }
  const bool has_socket = static_cast<bool>(facilities_.config.triggers.slack.app_token);
  checks.push_back(
      {"slack_socket", false, has_socket ? printable(triggers_.slack().socket_trouble()) : ""});
  checks.push_back({"sinks", false, printable(join(audit_.troubles(), "; "))});
  co_return checks;
}

Task<Status> Health::look_at_launcher() const {
  return facilities_.launcher.ping();
}

Task<Status> Health::look_at_database() const {
  co_return co_await facilities_.store.call(store::try_a_write);
}

Task<Status> Health::look_at_slack() const {
  if (!facilities_.config.triggers.slack.bot_token) co_return done;
  const std::string method = "auth.test";
  const JsonObject nothing;
  CO_TRY(co_await triggers_.slack().api().call(method, nothing));
  co_return done;
}

Task<Status> Health::look_at_disk() {
  DiskFigures figures;
  const auto measure = [&] { return measure_disk(facilities_.state, figures); };
  const Status outcome = co_await facilities_.readers.run(measure);
  disk_ = figures;
  co_return outcome;
}

}  // namespace paddock::server
