#include "supervisor/plan.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/process.h"
#include "http/authority.h"
#include "jail/layout.h"
#include "jail/program.h"
#include "policy/loader.h"
#include "supervisor/secrets.h"

namespace paddock::supervisor {
namespace {

constexpr std::uint32_t id_in_place_of_root = 1000;
constexpr std::string_view default_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

std::string user_name() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  const bool usable = found != nullptr && geteuid() != 0 && is_word(found->pw_name, "-_.");
  return usable ? found->pw_name : "agent";
}

// The jail's home has the caller's path, so that programs installed there keep theirs.
std::string jail_home(const std::string& home) {
  const bool usable = home.starts_with('/') && !contains(home, ":") && printable(home) == home &&
                      !contains(Strings{"/", "/tmp", "/var", "/var/tmp", "/run"}, home) &&
                      !jail::is_within_any(home, jail::system_folders()) &&
                      !jail::is_within_any(home, {"/dev", "/etc", "/proc", "/sys"});
  return usable ? home : "/home/agent";
}

Strings to_list(const std::set<std::string>& paths) {
  return {paths.begin(), paths.end()};
}

// Adds the profile's paths. A link that the agent could have made does not lead out of its trees.
Status expose(const Strings& typed_paths, const Sandbox& sandbox, const Strings& writable,
              jail::Exposure& exposure, Strings& notices) {
  for (const std::string& typed : typed_paths) {
    const std::string path =
        policy::resolve_path(typed, sandbox.settings.home, sandbox.record.project);
    const auto traced = jail::trace_path(path);
    if (!traced) {
      notices.push_back(fmt::format("left out of the jail: {}", traced.error().message));
      continue;
    }
    for (const auto& [link, target] : traced->links) {
      if (jail::is_within_any(link, writable) && !jail::is_within_any(traced->real, writable)) {
        return fail(Fault::Denied,
                    "{} is a link that the agent can change; put {} itself in the profile, if that "
                    "is what it should see",
                    link, traced->real);
      }
    }
    exposure.paths.insert(traced->real);
    exposure.links.insert(traced->links.begin(), traced->links.end());
  }
  return done;
}

Status expose_profile(const Sandbox& sandbox, jail::Layout& layout, Strings& notices) {
  const policy::Files& files = sandbox.profile.files;
  const std::string& project = sandbox.record.project;
  // Each writable path is judged against all the others, by where they are written to be.
  Strings writable{project};
  for (const std::string& typed : files.write) {
    const std::string path = policy::resolve_path(typed, sandbox.settings.home, project);
    const auto parent = real_path(parent_of(path));
    const std::string place = parent ? join_path(*parent, name_of(path)) : path;
    const auto real = real_path(path);
    if (real && !jail::is_within_any(place, writable)) writable.push_back(*real);
  }
  layout.writable.paths.insert(project);
  TRY(expose(files.write, sandbox, writable, layout.writable, notices));
  return expose(files.read, sandbox, to_list(layout.writable.paths), layout.readable, notices);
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
    if (contains(program.path_folders, entry) || jail::is_within_any(entry, visible)) add(entry);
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
                        {"PADDOCK_SANDBOX", sandbox.record.name},
                        {"NODE_EXTRA_CA_CERTS", jail::jail_certificate_file}};
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
                           "GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO"}) {
    environment[name] = jail::jail_bundle_file;
  }
  const std::string proxy = fmt::format("http://{}:80", Address::from_v4(gateway_address).text());
  const StringMap proxies{{"http_proxy", proxy},
                          {"https_proxy", proxy},
                          {"no_proxy", "localhost,127.0.0.1,::1," + sandbox.record.name}};
  for (const auto& [name, value] : proxies) environment[name] = environment[upper(name)] = value;
  return environment;
}

Status add_placeholders(const egress::Vault& vault, StringMap& environment, Strings& notices) {
  StringMap taken;
  Strings unset;
  for (const auto& [name, credential] : vault) {
    if (!credential.in_use) {
      unset.push_back(credential.rules.locator);
    } else if (!taken.emplace(credential.rules.env, name).second) {
      return fail(Fault::Invalid, "the credentials {} and {} both set {}; give one another `env`",
                  taken[credential.rules.env], name, credential.rules.env);
    } else {
      environment[credential.rules.env] = credential.placeholder;
    }
  }
  if (taken.empty() && !unset.empty()) {
    notices.push_back(fmt::format("the agent has no key: set one of {}", join(unset, ", ")));
  }
  return done;
}

}  // namespace

bool names_other_ports(const policy::Profile& profile) {
  return std::any_of(profile.network.allow.begin(), profile.network.allow.end(),
                     [](const policy::Rule& rule) {
                       return rule.port != 0 && rule.port != 80 && rule.port != 443;
                     });
}

Result<jail::Command> make_command(const RunRequest& request, StringMap environment) {
  if (request.arguments.empty() || request.arguments[0].empty()) {
    return fail(Fault::Invalid, "name a command after --");
  }
  if (join(request.arguments, "").find('\0') != std::string::npos) {
    return fail(Fault::Invalid, "an argument holds a NUL");
  }
  for (const auto& [name, value] : request.environment) {
    if (describes_terminal_or_locale(name)) environment[name] = value;
  }
  return jail::Command{jail::main_command,  request.arguments, std::move(environment),
                       request.folder,      request.umask,     request.terminal,
                       request.merge_stderr};
}

Result<Plan> plan_jail(const Services& services, const Sandbox& sandbox, const egress::Vault& vault,
                       const RunRequest& request) {
  const store::SandboxRecord& record = sandbox.record;
  if (!is_folder(record.project)) {
    return fail(Fault::Invalid, "the project {} is no longer there", record.project);
  }
  Plan plan;
  plan.spec.hostname = record.name;
  plan.spec.uid = geteuid() != 0 ? geteuid() : id_in_place_of_root;
  plan.spec.gid = getegid() != 0 ? getegid() : id_in_place_of_root;
  plan.spec.capture_all_ports = names_other_ports(sandbox.profile);
  plan.spec.time_limit_ms = sandbox.profile.limits.time.value_or(0ms).count();

  jail::Layout layout{user_name(), jail_home(sandbox.settings.home),
                      services.state.sandbox(record.id) + "/home",
                      services.authority.certificate_file(), services.authority.bundle_file()};
  TRY(make_private_folders(layout.home_source));
  layout.guarded = sandbox.settings.profile_files;
  layout.forbidden = secret_files(sandbox);
  layout.forbidden[services.state.path()] = "Paddock's state";
  TRY(expose_profile(sandbox, layout, plan.notices));

  StringMap environment = base_environment(sandbox, layout);
  ASSIGN(plan.command, make_command(request, std::move(environment)));
  const auto caller_path = request.environment.find("PATH");
  const jail::ProgramSearch search{
      request.arguments[0], request.folder,
      caller_path != request.environment.end() ? caller_path->second : std::string(default_path),
      sandbox.settings.home, to_list(layout.writable.paths)};
  const jail::Program program = jail::locate_program(search);
  layout.readable.paths.insert(program.exposure.paths.begin(), program.exposure.paths.end());
  layout.readable.links.insert(program.exposure.links.begin(), program.exposure.links.end());
  ASSIGN(plan.spec.mounts, jail::plan_mounts(plan.spec, layout));

  plan.command.environment["PATH"] = jail_path(search.path, program, layout);
  for (const auto& [name, value] : sandbox.profile.env) plan.command.environment[name] = value;
  TRY(add_placeholders(vault, plan.command.environment, plan.notices));
  TRY(check_no_secret(vault, plan.command));
  return plan;
}

}  // namespace paddock::supervisor
