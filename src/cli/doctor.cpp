#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "base/files.h"
#include "cli/batch.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/provider_doctor.h"
#include "cli/provider_probe.h"
#include "cli/render.h"
#include "contract/events/jail.h"
#include "jail/seccomp.h"

namespace paddock::cli {
namespace {

// Each line that this prints names a layer that is in force.
constexpr std::string_view layer_script = R"sh(
grep -q '^CapBnd:.0*$' /proc/self/status && grep -q '^NoNewPrivs:.1' /proc/self/status && echo privileges
grep -q '^Seccomp:.2' /proc/self/status && echo seccomp
grep -Eq '^[^ ]+ /usr [^ ]+ ro,' /proc/mounts && touch probe && echo files
getent ahostsv4 doctor.invalid | grep -q '^198\.18\.' && [ "$(grep -c : /proc/net/route)" = 0 ] && echo network
[ "$(cat /proc/1/comm)" = paddock-init ] && echo namespaces
exit 0)sh";

bool is_set(const char* file, std::string_view value) {
  const auto text = read_file(file, 64);
  return text && trim(*text) == value;
}

std::string fix_for_namespaces() {
  if (geteuid() != 0 && is_set("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1")) {
    const auto self = real_path("/proc/self/exe");
    const std::string profile =
        fmt::format("abi <abi/4.0>, profile paddock \"{}\" flags=(unconfined) {{ userns, }}",
                    self ? *self : "");
    return fmt::format(
        "AppArmor restricts user namespaces. Run: echo {} | sudo tee /etc/apparmor.d/paddock && "
        "sudo apparmor_parser --replace /etc/apparmor.d/paddock; then restart the daemon",
        shell_quote(profile));
  }
  if (is_set("/proc/sys/kernel/unprivileged_userns_clone", "0"))
    return "sudo sysctl kernel.unprivileged_userns_clone=1";
  if (is_set("/proc/sys/user/max_user_namespaces", "0"))
    return "sudo sysctl user.max_user_namespaces=10000";
  return "Paddock needs user namespaces and mounts, which a container or another jail must allow";
}

// A personal daemon is this same program, so what fails here has failed there.
std::string fix_for_no_jail() {
  if (!jail::SyscallFilter::compile()) return "install libseccomp 2.5.4 or later";
  return fix_for_namespaces();
}

std::string fix_for_cgroups() {
  if (!exists("/sys/fs/cgroup/cgroup.controllers"))
    return "boot with systemd.unified_cgroup_hierarchy=1, or run Paddock as root";
  if (!exists("/run/systemd/system"))
    return "run Paddock on a host with systemd, which gives it a cgroup";
  if (geteuid() != 0 && !exists(fmt::format("/run/user/{}/systemd", geteuid()))) {
    return "install dbus-user-session, run `loginctl enable-linger`, and restart the daemon";
  }
  return "run `sudo systemctl edit user@.service`, add Delegate=cpu memory pids under [Service], "
         "and log in again";
}

void print_finding(bool json, std::string_view name, bool ok, std::string_view detail,
                   std::string_view fix) {
  if (json) {
    print(render_json(
        JsonObject{{"name", name}, {"ok", ok}, {"detail", detail}, {"fix", ok ? "" : fix}}));
    return;
  }
  print(fmt::format("{:8} {:14} {}\n", ok ? "ok" : "MISSING", printable(name), printable(detail)));
  if (!ok && !fix.empty()) print(fmt::format("{:23} fix: {}\n", "", printable(fix)));
}

class Doctor {
 public:
  Doctor(Client& client, bool json, std::string project)
      : client_(client), json_(json), project_(std::move(project)) {}

  Outcome examine() {
    utsname machine{};
    uname(&machine);
    report("kernel", true, machine.release, "");
    const auto status = co_await client_.call(routes::get_status());
    report("daemon", static_cast<bool>(status),
           status ? "version " + status->version : status.error().message, "");
    if (!status) co_return 1;
    const auto seen = co_await try_jail("");
    if (!seen) {
      report("jail", false, seen.error().message, client_.is_service() ? "" : fix_for_no_jail());
      co_return 1;
    }
    const bool confined = report_layers(split(*seen, "\n"));
    co_await report_options();
    co_return confined ? 0 : 1;
  }

 private:
  void report(std::string_view name, bool ok, std::string_view detail, std::string_view fix) const {
    print_finding(json_, name, ok, detail, fix);
  }

  bool report_layers(const Strings& seen) const {
    const StringMap layers{{"namespaces", "processes, mounts and network of its own"},
                           {"files", "a read-only system and a writable project"},
                           {"privileges", "no capabilities, and no way to gain any"},
                           {"seccomp", "a list of allowed system calls"},
                           {"network", "no route, and the daemon's DNS"}};
    bool all = true;
    for (const auto& [name, detail] : layers) {
      report(name, contains(seen, name), detail,
             "this should not happen in a jail that started; please report it");
      all = all && contains(seen, name);
    }
    const std::int64_t abi = started_.landlock;
    report("landlock", abi > 0,
           abi > 0 ? fmt::format("ABI {}", abi) : "the mounts alone guard your files",
           "use Linux 5.19 or later, with landlock in its lsm= list");
    return all;
  }

  Task<> report_options() {
    if (client_.is_service()) {
      const Strings& missing = started_.unenforced;
      report("limits", missing.empty(), missing.empty() ? "cgroups" : join(missing, ", "),
             "paddock-launcher.service needs Delegate=yes and cgroup v2");
      co_return;
    }
    const StringMap profiles{{"limits.memory", "limits.memory = '256MiB'"},
                             {"limits.cpus", "limits.cpus = 1"},
                             {"limits.pids", "limits.pids = 64"},
                             {"other ports", "network.allow = ['doctor.invalid:5432']"}};
    for (const auto& [name, profile] : profiles) {
      const auto outcome = co_await try_jail(profile);
      const bool limit = name.starts_with("limits");
      const std::string success = limit ? "a cgroup" : "captured by nftables";
      report(name, static_cast<bool>(outcome), outcome ? success : outcome.error().message,
             limit ? fix_for_cgroups() : "sudo modprobe -a nft_nat nft_chain_nat");
    }
  }

  Task<Result<std::string>> try_jail(std::string profile) {
    contract::Creation request{{.project = project_}};
    if (!profile.empty()) request.profile = {{"doctor", profile}};
    CO_ASSIGN(const auto sandbox, co_await client_.call(routes::create_sandbox(request)));
    const std::string& id = sandbox.id;
    const contract::Start start{{.command = {"sh", "-c", std::string(layer_script)}}};
    const auto result = co_await run_batch(client_, id, start, Fd());
    if (const auto log = co_await client_.call(routes::list_events(id))) {
      for (const contract::Event& event : log->events) {
        started_ = events::jail_started.in(event).value_or(started_);
      }
    }
    const contract::Removal by_force{.force = true};
    ignore(co_await client_.call(routes::remove_sandbox(id, by_force)));
    if (!result) co_return result.error();
    if (result->exit.exit_code != 0)
      co_return fail("a shell in the jail failed: {}", trim(result->output));
    co_return result->output;
  }

  Client& client_;
  bool json_;
  std::string project_;
  events::JailStarted started_;
};

struct DoctorOptions {
  bool json = false;
  bool of_provider = false;
  ProviderOptions provider;
  std::string probe;
};

Outcome consult_doctor(Client& client, const DoctorOptions& options) {
  const ProviderOptions& provider = options.provider;
  if (!options.of_provider && (!provider.profile.named.empty() || !provider.model.empty()))
    co_return fail("-p and --model go with --provider");
  std::string project = "/var/tmp/paddock-doctor.XXXXXX";
  if (mkdtemp(project.data()) == nullptr) co_return os_error("cannot create a folder in /var/tmp");
  const Cleanup removal([&] { ignore(remove_tree(project)); });
  if (options.of_provider) {
    const Finding report = std::bind_front(print_finding, options.json);
    co_return co_await examine_providers(client, provider, project, report);
  }
  Doctor doctor(client, options.json, project);
  co_return co_await doctor.examine();
}

}  // namespace

Command doctor_command() {
  const auto options = std::make_shared<DoctorOptions>();
  const Action consult = with_daemon(consult_doctor, options);
  return {
      .name = "doctor",
      .summary = "Start a jail, and report on each of its layers",
      .detail = "What is missing comes with its fix.",
      .parameters =
          {json_flag(&options->json),
           Parameter{"--provider", &options->of_provider,
                     "Try your model's provider instead, for a few cents"}
               .detailed("It makes a call, has a tool call denied, and sends that back."),
           profile_flag(&options->provider.profile.named, "With --provider, add a profile"),
           Parameter{"--model", &options->provider.model, "With --provider, ask this model"}.takes(
               "MODEL"),
           Parameter{probe_flag, &options->probe, "Be the client in the jail"}.hidden()},
      .action = [=] { return options->probe.empty() ? consult() : probe(options->probe); }};
}

}  // namespace paddock::cli
