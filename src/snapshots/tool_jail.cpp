#include "snapshots/tool_jail.h"

#include <unistd.h>

#include <algorithm>

#include "http/authority.h"
#include "jail/connection.h"
#include "jail/layout.h"
#include "plan/plan.h"
#include "session/process.h"

namespace paddock::snapshots {
namespace {

constexpr size_t max_output = 128 * kib;

Result<jail::Spec> plan_tool(const Facilities& facilities, const ToolJob& job) {
  jail::Spec spec;
  spec.hostname = "paddock";
  spec.superuser = job.superuser;
  spec.uid = spec.gid = job.superuser ? 0 : 1000;
  spec.resources = plan::resources_for({.time = 1h});
  jail::Layout layout;
  layout.user = job.superuser ? "root" : "agent";
  layout.home = "/build";
  layout.home_source = job.folder;
  layout.certificate_source = facilities.authority.certificate_file();
  layout.bundle_source = facilities.authority.bundle_file();
  layout.readable.paths.insert(job.readable.begin(), job.readable.end());
  layout.shown = job.shown;
  ASSIGN(spec.mounts, jail::plan_mounts(spec, layout));
  return spec;
}

Status judge(const ToolJob& job, std::int64_t code, const std::string& output) {
  if (code == 0) return done;
  Strings lines = split(output, "\n");
  const size_t excused = std::erase_if(lines, [&](const std::string& line) {
    return std::ranges::any_of(job.harmless, [&](const auto& one) { return contains(line, one); });
  });
  if (lines.empty() && excused > 0 && code < 125 && output.size() < max_output) return done;
  return fail("{} (exit code {})", printable(shorten(join(lines, "; "), 600)), code);
}

}  // namespace

Task<Status> run_tool(const Facilities& facilities, ToolJob job) {
  const auto plan = [&] { return plan_tool(facilities, job); };
  CO_ASSIGN(const jail::Spec spec, co_await facilities.workers.run(plan));
  const std::string socket = job.folder + ".sock";
  const auto connection = co_await facilities.launcher.launch(spec, socket);
  unlink(socket.c_str());
  if (!connection) co_return connection.error();
  jail::Connection& init = **connection;

  jail::Command command;
  command.arguments = {"sh", "-ec", job.script};
  command.arguments.insert(command.arguments.end(), job.arguments.begin(), job.arguments.end());
  command.environment = {{"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"LC_ALL", "C"}};
  command.folder = "/build";
  command.umask = 0;
  command.merge_stderr = true;
  session::Process::Hooks hooks;
  hooks.tell = [](const JsonObject& /*message*/) {};
  hooks.orphaned = hooks.flooded = [] {};
  const auto process =
      std::make_shared<session::Process>(facilities.loop, command.id, INT64_MAX, hooks);
  init.send({{"type", "run"}, {"command", jail::encode(command)}});
  co_await init.flush();
  std::optional<Status> outcome;
  while (!outcome) {
    auto message = co_await init.next();
    if (!message) {
      outcome = message.error();
    } else if (message->type() == "started") {
      process->on_started(*message);
    } else if (message->type() == "failed") {
      outcome = Error{text_of(message->body, "message")};
    } else if (message->type() == "exited") {
      process->drain();
      outcome = judge(job, number_of(message->body, "code"), process->last_output(max_output));
    }
  }
  process->finish({});
  co_await init.destroy();
  co_return *outcome;
}

}  // namespace paddock::snapshots
