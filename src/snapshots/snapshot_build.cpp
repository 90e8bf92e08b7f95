#include "snapshots/snapshot_build.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/backup_lock.h"
#include "base/files.h"
#include "base/state_folder.h"
#include "config/daemon_config.h"
#include "jail/exposure.h"
#include "profiles/loader.h"
#include "snapshots/tool_jail.h"
#include "snapshots/unpacking.h"

namespace paddock::snapshots {
namespace {

constexpr size_t kept_output = 8 * kib;

// Beside what any jail sees, what a package manager needs. None of it holds a password.
constexpr std::string_view for_packages =
    "/etc/adduser.conf /etc/apt/keyrings /etc/apt/trusted.gpg.d /etc/debconf.conf /etc/dpkg "
    "/etc/login.defs /etc/pam.d /etc/security /var/lib/dpkg";

// Leaves nothing that is dangerous on the host, or that its owner could not copy or delete.
ToolJob sealing(const std::string& folder, bool superuser) {
  const std::string reclaim = superuser ? "chown -hR 0:0 .; " : "";
  return {.folder = folder,
          .script = reclaim + "chmod -R u+rwX,ug-s .; find . ! -type f ! -type d ! -type l -delete",
          .superuser = superuser};
}

// The lines of /etc/passwd or /etc/group that are the system's, and no person's.
std::string system_accounts(const char* file) {
  std::string kept;
  const auto text = read_file(file, 16 * mib);
  for (const std::string& line : split(text ? *text : "", "\n")) {
    const Strings fields = split(line, ":");
    const std::int64_t id = fields.size() > 2 ? parse_number(fields[2]).value_or(1000) : 1000;
    if (fields.size() < 3 || fields[1] != "x" || (id >= 1000 && id != 65534)) continue;
    kept += (file == std::string_view("/etc/group") ? line.substr(0, line.rfind(':') + 1) : line) +
            "\n";
  }
  return kept;
}

Task<Status> copy_host(const Facilities& facilities, const std::string& folder) {
  ToolJob job{.folder = folder,
              .script = R"sh(umask 022; cd root
                mkdir -p etc/apt/apt.conf.d etc/apt/preferences.d var/cache/apt/archives var/cache/debconf var/lib/apt/lists var/log/apt root
                ln -s /run var/run
                printf %s "$0" >passwd; printf %s "$1" >group; shift; status=0
                cp -dR --parents --preserve=timestamps,links --reflink=auto "$@" . || status=$?
                chmod -R u+rwX .; mv passwd group etc; exit $status)sh",
              .arguments = {system_accounts("/etc/passwd"), system_accounts("/etc/group"), "/etc"},
              .harmless = {"Permission denied"}};
  for (const std::string& path : jail::system_folders()) {
    if (exists(path)) job.arguments.push_back(path);
  }
  for (const std::string& path : split(for_packages, " ")) {
    const auto real = real_path(path);
    if (!real || *real != path) continue;
    job.readable.push_back(path);
    if (!is_within(path, "/etc")) job.arguments.push_back(path);
  }
  const Status copied = co_await run_tool(facilities, job);
  if (!copied) co_return copied.error().within("cannot copy the host's system");
  co_return done;
}

Task<Status> lay_base(const Facilities& facilities, const config::Snapshot& snapshot,
                      const std::string& folder) {
  const bool has_root = snapshot.root || !snapshot.from.empty();
  const auto prepare = [&]() -> Status {
    for (const char* part : {"/home", "/workspace"}) TRY(make_private_folders(folder + part));
    const std::string root = folder + "/root";
    if (has_root && (mkdir(root.c_str(), 0755) != 0 || chmod(root.c_str(), 0755) != 0))
      return os_error("cannot create {}", root);
    return done;
  };
  CO_TRY(co_await facilities.workers.run(prepare));
  // So that a lack of ids is told before anything long is done.
  if (snapshot.root) CO_TRY(co_await run_tool(facilities, sealing(folder, true)));
  if (!snapshot.from.empty())
    CO_TRY(co_await unpack_system(facilities, snapshot.from, snapshot.tag, folder));
  if (has_root && snapshot.from.empty()) CO_TRY(co_await copy_host(facilities, folder));
  co_return co_await run_tool(facilities, sealing(folder, false));
}

Result<Sandbox> draft_build(const std::string& name, const config::Snapshot& snapshot,
                            const std::string& folder, const std::string& owner, bool in_service) {
  const Settings wanted{.broad = true, .copy = true, .profile_name = in_service ? owner : ""};
  ASSIGN(Sandbox sandbox,
         draft_sandbox(owner, {fmt::format("snapshot-{}-{}", name, name_of(folder).substr(0, 6)),
                               "/", profiles::layers_to_json(snapshot.profile), wanted,
                               store::Build{folder, snapshot.root}}));
  sandbox.settings.broad = false;
  sandbox.project = usual_copy_target;
  return sandbox;
}

Task<Status> run_setup(supervisor::Starter& starter, supervisor::EntryPtr entry,
                       const std::string& script, std::string& output) {
  RunRequest request;
  request.arguments = {"/bin/sh", "-ec", "exec </dev/null\n" + script};
  request.merge_stderr = true;
  plan::Secrets none;
  CO_ASSIGN(const auto process, co_await starter.start(entry, request, std::move(none)));
  co_await entry->wait_while(supervisor::State::Running);
  co_await entry->wait_while(supervisor::State::Ending);
  output = printable(process->last_output(kept_output), "\n\t");
  for (const std::string& notice : process->notices())
    output += fmt::format("paddock: {}\n", printable(notice));
  const Record& record = entry->record();
  if (record.exit_code == 0) co_return done;
  co_return fail("the set-up command ended with {}", record.exit_code.value_or(-1));
}

}  // namespace

std::string builder_of(const config::DaemonConfig& config) {
  return config.is_service() ? "(snapshots)" : "personal";
}

Task<Status> build_snapshot(const Facilities& facilities, supervisor::Lifecycle& lifecycle,
                            std::string name, config::Snapshot snapshot, std::string folder,
                            std::string& output) {
  CO_TRY(co_await lay_base(facilities, snapshot, folder));
  if (!snapshot.setup.empty()) {
    CO_ASSIGN(const Sandbox draft,
              draft_build(name, snapshot, folder, builder_of(facilities.config),
                          facilities.config.is_service()));
    CO_ASSIGN(const supervisor::EntryPtr entry, co_await lifecycle.factory.create(draft));
    const Status ran = co_await run_setup(lifecycle.starter, entry, snapshot.setup, output);
    const Status removed = co_await lifecycle.supervisor.remove(entry, true);
    if (!ran) co_return ran.error();
    if (!removed) co_return removed.error();
    const Status sealed = co_await run_tool(facilities, sealing(folder, snapshot.root));
    if (!sealed)
      co_return sealed.error().within("cannot strip the tree of setuid bits and devices");
  }
  const auto flush = [&]() -> Status {
    ASSIGN(const Fd opened, open_file(folder, O_RDONLY | O_DIRECTORY));
    return syncfs(opened.get()) == 0 ? Status(done) : os_error("cannot write to the disk");
  };
  co_return co_await facilities.workers.run(flush);
}

Task<Status> delete_build(const Facilities& facilities, std::string folder) {
  const Fd no_backup = co_await lock_for_deleting(facilities.state);
  const auto remove = [&] { return remove_tree(folder); };
  const Status removed = co_await facilities.workers.run(remove);
  if (removed) co_return done;
  CO_TRY(co_await run_tool(facilities, sealing(folder, true)));
  co_return co_await facilities.workers.run(remove);
}

}  // namespace paddock::snapshots
