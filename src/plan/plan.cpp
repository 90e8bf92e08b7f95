#include "plan/plan.h"

#include <pwd.h>
#include <unistd.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <cmath>

#include "base/files.h"
#include "base/process.h"
#include "http/authority.h"
#include "http/java_store.h"
#include "jail/layout.h"
#include "jail/program.h"
#include "plan/agent/folders.h"
#include "plan/agent/start.h"
#include "plan/agent_files.h"
#include "plan/generated_files.h"
#include "plan/git_files.h"
#include "plan/secrets.h"
#include "plan/ssh.h"
#include "plan/terminal.h"
#include "plan/tools/tools.h"
#include "policy/decision.h"
#include "policy/default_limits.h"
#include "workspace/guard.h"

namespace paddock::plan {
namespace {

constexpr std::uint32_t neutral_id = 1000;
constexpr std::string_view default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

std::string user_name(const Sandbox& sandbox) {
  if (!sandbox.has_project()) return lone_user;
  if (sandbox.in_service()) return "agent";
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  const bool usable = found != nullptr && geteuid() != 0 && is_word(found->pw_name, "-_.");
  return usable ? found->pw_name : "agent";
}

// The caller's PATH, without the folders that the jail cannot see.
std::string jail_path(const std::string& caller_path, const jail::Program& program,
                      const jail::Layout& layout) {
  Strings visible = jail::system_folders();
  visible.insert(visible.end(), layout.readable.paths.begin(), layout.readable.paths.end());
  visible.insert(visible.end(), layout.writable.paths.begin(), layout.writable.paths.end());
  Strings entries;
  const auto add = [&](const std::string& entry) {
    if (!contains(entries, entry)) entries.push_back(entry);
  };
  for (const std::string& entry : split(caller_path, ":")) {
    if (contains(program.path_folders, entry) || is_within_any(entry, visible)) add(entry);
  }
  for (const std::string& entry : split(default_path, ":")) add(entry);
  add(layout.home + "/.local/bin");
  return join(entries, ":");
}

StringMap base_environment(const Sandbox& sandbox, const jail::Layout& layout) {
  StringMap environment{{"HOME", layout.home},
                        {"USER", layout.user},
                        {"LOGNAME", layout.user},
                        {"SHELL", exists("/bin/bash") ? "/bin/bash" : "/bin/sh"},
                        {"LANG", "C.UTF-8"},
                        {"PADDOCK_SANDBOX", sandbox.name},
                        {"NODE_EXTRA_CA_CERTS", jail::jail_certificate_file}};
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
                           "GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO"}) {
    environment[name] = jail::jail_bundle_file;
  }
  const std::string proxy = fmt::format("http://{}:80", Address::from_v4(gateway_address).text());
  const StringMap proxies{
      {"http_proxy", proxy},
      {"https_proxy", proxy},
      {"no_proxy", "localhost,127.0.0.1,::1,0.0.0.0,.localhost," + sandbox.name}};
  for (const auto& [name, value] : proxies) environment[name] = environment[upper(name)] = value;
  return environment;
}

// Makes the command's installation visible, and returns the jail's PATH. A service runs what its
// own machine has, and looks at no path of the client's.
std::string add_program(const Sandbox& sandbox, const RunRequest& request,
                        const std::string& folder, jail::Layout& layout) {
  const auto caller_path = request.environment.find("PATH");
  if (sandbox.in_service() || (!sandbox.has_project() && !sandbox.is_companion()))
    return jail_path("", {}, layout);
  jail::ProgramSearch search{
      request.arguments[0],
      folder,
      caller_path != request.environment.end() ? caller_path->second : std::string(default_path),
      sandbox.settings.home,
      {layout.writable.paths.begin(), layout.writable.paths.end()}};
  if (sandbox.is_copy())
    search.writable.insert(search.writable.end(), {sandbox.copy_target(), sandbox.project});
  const Strings agents = sandbox.agent_trees();
  search.writable.insert(search.writable.end(), agents.begin(), agents.end());
  const jail::Program program = jail::locate_program(search);
  layout.readable.paths.insert(program.exposure.paths.begin(), program.exposure.paths.end());
  layout.readable.links.insert(program.exposure.links.begin(), program.exposure.links.end());
  return jail_path(search.path, program, layout);
}

void use_base(const Base& base, jail::Layout& layout, StringMap& environment) {
  // What the set-up installed comes before the host's.
  std::string path = layout.home + "/.local/bin:" + environment["PATH"];
  for (const auto& [name, value] : base.environment) {
    if (name == "PATH") path = fmt::format("{}:{}", value, path);
    environment.emplace(name, value);
  }
  environment["PATH"] = path;
  layout.system = base.system;
  if (base.system.empty()) return;
  environment["SHELL"] = exists(base.system + "/bin/bash") ? "/bin/bash" : "/bin/sh";
  // The host's packages and programs are not those of this tree.
  const auto is_replaced = [&](const std::string& shown) {
    return is_within_any(shown, {"/usr", "/var/lib/dpkg"}) ||
           (is_within(shown, "/etc") && exists(base.system + shown));
  };
  std::erase_if(layout.readable.paths, [&](const std::string& shown) {
    return is_replaced(shown) && (!is_within(shown, "/usr") || exists(base.system + shown));
  });
  std::erase_if(layout.readable.links, [&](const auto& link) {
    return is_replaced(link.first) || is_within_any(link.first, jail::system_folders());
  });
}

void make_superuser(jail::Spec& spec, jail::Layout& layout, StringMap& environment) {
  spec.superuser = true;
  spec.uid = spec.gid = 0;
  for (auto& [name, value] : environment) {
    if (value == jail::jail_bundle_file) value = jail::superuser_bundle_file;
  }
  environment["USER"] = environment["LOGNAME"] = "root";
  environment.emplace("DEBIAN_FRONTEND", "noninteractive");
  environment["APT_CONFIG"] = "/run/paddock/apt.conf";
  layout.files["/run/paddock/apt.conf"] =
      fmt::format("Acquire::https::CaInfo \"{}\";\n", jail::superuser_bundle_file);
}

// A jail from the pool is there before its caller's settings are known, so they are written into
// files that it sees already.
Status keep_git_files_outside(const std::string& folder, jail::Layout& layout) {
  for (const char* path : {"/etc/gitconfig", "/etc/gitignore", "/etc/gitattributes"}) {
    const std::string source = join_path(folder, name_of(path));
    ASSIGN(const Fd file, open_file(source, O_WRONLY | O_CREAT | O_TRUNC, 0644));
    if (fchmod(file.get(), 0644) != 0) return os_error("cannot write {}", source);
    TRY(write_all(file.get(), layout.files[path]));
    layout.files.erase(path);
    layout.served[path] = source;
  }
  return done;
}

Status check_own_variables_stand(const Sandbox& sandbox, const StringMap& environment) {
  for (const auto& [name, value] : sandbox.settings.terms.environment) {
    const auto found = environment.find(name);
    if (found != environment.end() && found->second == value) continue;
    return fail(Fault::Invalid, "\"env\" cannot set {}, which a credential of the profile sets",
                name);
  }
  return done;
}

// The sandbox's own folders count whole, and those that outlive it by how much they grow.
void note_disk(const Sandbox& sandbox, const jail::Layout& layout, const workspace::Guard* guard,
               JailFacts& facts) {
  if (guard != nullptr) facts.disk_trees = guard->scope().roots;
  for (const auto& [target, source] : layout.own) {
    if (target != sandbox.copy_target()) facts.disk_trees.push_back(source);
  }
  facts.disk_before = workspace::disk_usage(facts.disk_trees);
  facts.disk_trees.push_back(layout.home_source);
  if (layout.own.contains(sandbox.copy_target()))
    facts.disk_trees.push_back(layout.own.at(sandbox.copy_target()));
}

// Only init can tell whether `cwd` exists.
Result<std::string> starting_folder(const StateFolder& state, const Sandbox& sandbox,
                                    const RunRequest& request) {
  std::string folder = folder_in_jail(state, sandbox, request.folder);
  if (!request.folder_is_hint && folder != place_in_jail(sandbox, request.folder)) {
    return fail(Fault::Invalid, "cannot start in {}: the jail's project has no such folder",
                printable(shorten(request.folder, 200)));
  }
  const std::string& cwd = request.cwd;
  if (cwd.find('\0') != std::string::npos) return fail(Fault::Invalid, "the folder holds a NUL");
  if (cwd.empty()) return folder;
  return cwd.starts_with('/') ? cwd : join_path(folder, cwd);
}

}  // namespace

jail::Resources resources_for(const policy::Limits& limits) {
  jail::Resources resources;
  const std::int64_t machine = policy::machine_memory();
  resources.memory = limits.memory.value_or(policy::default_memory());
  resources.pids = limits.pids.value_or(policy::default_pids);
  // A quota above the machine's CPUs limits nothing.
  const double cpus =
      std::min(limits.cpus.value_or(0), static_cast<double>(sysconf(_SC_NPROCESSORS_CONF)));
  resources.millicpus = std::llround(std::ceil(cpus * 1000));
  if (limits.memory) resources.required.emplace_back("memory");
  if (limits.cpus) resources.required.emplace_back("cpus");
  if (limits.pids) resources.required.emplace_back("pids");
  resources.file_bytes = limits.disk.value_or(0);
  resources.tmpfs_bytes = std::min(limits.disk.value_or(machine), machine / 4);
  resources.time_ms = limits.time.value_or(0ms).count();
  return resources;
}

bool names_other_ports(const policy::Profile& profile) {
  return std::ranges::any_of(policy::granted_places(profile), [](const policy::Rule& rule) {
    return rule.port != 0 && rule.port != 80 && rule.port != 443;
  });
}

Result<jail::Command> make_command(const StateFolder& state, const Sandbox& sandbox,
                                   const RunRequest& request, StringMap environment) {
  if (request.arguments.empty() || request.arguments[0].empty()) {
    return fail(Fault::Invalid, "name a command after --");
  }
  if (join(request.arguments, "").find('\0') != std::string::npos) {
    return fail(Fault::Invalid, "an argument holds a NUL");
  }
  for (const auto& [name, value] : request.environment) {
    if (describes_terminal_or_locale(name)) environment[name] = value;
  }
  for (const auto& [name, value] : request.variables) {
    if (name.empty() || contains(name, "=") || (name + value).find('\0') != std::string::npos) {
      return fail(Fault::Invalid, "the variable \"{}\" has no name, a = in its name, or a NUL",
                  printable(shorten(name, 64)));
    }
    environment[name] = value;
  }
  ASSIGN(std::string folder, starting_folder(state, sandbox, request));
  return jail::Command{.arguments = request.arguments,
                       .environment = std::move(environment),
                       .folder = std::move(folder),
                       .umask = request.umask,
                       .terminal = request.terminal,
                       .merge_stderr = request.merge_stderr,
                       .timeout_ms = request.timeout.count(),
                       .input = request.input.value_or("")};
}

Result<Plan> plan_jail(const StateFolder& state, const http::Authority& authority,
                       const Sandbox& sandbox, const egress::Vault& vault,
                       const RunRequest& request, const Base* base) {
  const std::optional<Sandbox> wider = with_named_folders(state, sandbox, request);
  ASSIGN(FilePlan files, plan_files(state, wider ? *wider : sandbox, request.setup));
  jail::Layout& layout = files.layout;
  layout.user = user_name(sandbox);
  layout.certificate_source = authority.certificate_file();
  layout.bundle_source = authority.bundle_file();
  layout.java_store_source = http::java_store_file(layout.bundle_source);
  ASSIGN(const StringMap git_variables, add_git_files(state, sandbox, request, files));

  Plan plan{.host_files = files.host_files,
            .masks = std::move(files.masks),
            .notices = files.notices,
            .notices_once = files.notices_once};
  const workspace::Guard* guard = plan.host_files.guard.get();
  const policy::Profile& profile = sandbox.profile;
  const bool own_ids = geteuid() != 0 && !sandbox.in_service();
  plan.spec.hostname = sandbox.settings.pooled ? "paddock" : sandbox.name;
  plan.spec.uid = own_ids ? geteuid() : neutral_id;
  plan.spec.gid = own_ids && getegid() != 0 ? getegid() : neutral_id;
  plan.spec.capture_all_ports = names_other_ports(profile);
  for (const policy::AddressRange& range : policy::granted_ipv4(profile)) {
    plan.spec.routes.push_back({range.first.v4(), static_cast<std::uint8_t>(range.bits - 96)});
  }
  plan.spec.forwarded_ports.assign(profile.network.forward.begin(), profile.network.forward.end());
  plan.spec.relays_renames = layout.relays_renames;
  plan.spec.resources = resources_for(profile.limits);

  ASSIGN(plan.command, make_command(state, sandbox, request, base_environment(sandbox, layout)));
  plan.command.stands_by = request.stands_by;
  StringMap& environment = plan.command.environment;
  environment.insert(git_variables.begin(), git_variables.end());
  environment["PATH"] = add_program(sandbox, request, plan.command.folder, layout);
  // The host's tools would cover those that a snapshot's set-up installed.
  const bool has_tools = sandbox.is_personal() && base == nullptr;
  if (has_tools) {
    ASSIGN(const Strings notices, add_tools(state, sandbox, request, layout, environment));
    plan.notices_once.insert(plan.notices_once.end(), notices.begin(), notices.end());
  }
  if (base != nullptr) use_base(*base, layout, environment);
  if (sandbox.is_companion() && !sandbox.in_service())
    environment["PADDOCK_PROJECT"] = sandbox.project;
  for (const auto& [name, value] : profile.env) environment[name] = value;
  for (std::string& notice : bring_terminal(sandbox, request.environment, layout, environment))
    plan.notices_once.push_back(std::move(notice));
  if (sandbox.is_build() && sandbox.build()->as_root)
    make_superuser(plan.spec, layout, environment);
  for (const auto& [name, value] : sandbox.settings.terms.environment) environment[name] = value;
  TRY(add_placeholders(vault, sandbox, environment, layout, plan.notices));
  if (request.setup) layout.stand_ins.clear();  // a clone needs its folder empty
  TRY(plan_ssh(state, sandbox, vault, layout, environment));
  TRY(check_own_variables_stand(sandbox, environment));
  TRY(check_no_secret(vault, plan.command));
  TRY(check_no_key(plan.masks.keys, plan.command));
  ASSIGN(JsonArray skills, add_skills(profile, layout));
  add_service_files(profile, layout);
  TRY(add_generated_files(sandbox, vault, plan.command, layout));
  if (has_tools) keep_path_in_login_shells(environment["PATH"], layout);
  if (!request.setup) TRY(bring_own_agent(state, sandbox, vault, request, layout, plan));
  if (sandbox.settings.pooled) TRY(keep_git_files_outside(state.sandbox(sandbox.id), layout));
  ASSIGN(plan.spec.mounts, jail::plan_mounts(plan.spec, layout));

  layout.why["/sys/fs/cgroup"] = "the jail's own limits";
  plan.why = std::move(layout.why);

  plan.facts = {request.setup || request.stands_by ? Strings() : request.arguments,
                request.folder,
                environment,
                {},

                request.attach,
                request.setup,
                request.publish};
  for (const auto& [name, credential] : vault) {
    if (credential.in_use) plan.facts.credentials.push_back(name);
  }
  if (!profile.mcp.servers.empty() && request.environment.contains("PATH"))
    plan.facts.caller_path = request.environment.at("PATH");
  if (profile.limits.disk) note_disk(sandbox, layout, guard, plan.facts);
  plan.facts.skills = std::move(skills);
  if (base != nullptr) plan.facts.snapshot = base->folder;
  if (guard != nullptr) plan.facts.guard = guard->save();
  return plan;
}

}  // namespace paddock::plan
