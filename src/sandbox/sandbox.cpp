#include "sandbox/sandbox.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "policy/narrowing.h"
#include "profiles/loader.h"
#include "workspace/project.h"

namespace paddock {
namespace {

constexpr size_t max_name_length = 63;

Result<policy::Profile> read_profile(const JsonArray& layers) {
  ASSIGN(const auto list, profiles::layers_from_json(layers));
  return policy::combine(list);
}

// A replay changes nothing of the host's, and holds no secret to tell a harmless variable by.
void restrict_for_replay(policy::Profile& profile) {
  policy::Files& files = profile.files;
  for (const std::string& path : std::exchange(files.write, {})) {
    if (path.starts_with('/') || path.starts_with('~')) files.read.push_back(path);
  }
  files.show_env.clear();
  profile.mcp.servers.clear();
  profile.storage = {};
}

// All that a build leaves is in its own folder, which is sealed afterwards.
void restrict_for_build(policy::Profile& profile) {
  profile.files = {.read = profile.files.read};
  profile.mcp.servers.clear();
  profile.skills.clear();
  profile.storage = {};
  profile.checkpoints.enabled = false;
  profile.limits.ttl.reset();
  if (!profile.limits.time) profile.limits.time = 1h;
}

std::string name_for(const std::string& project) {
  // A caller may have very many of these.
  if (project == no_project) return "sandbox-" + hex(random_bytes(6));
  std::string stem = lower(name_of(project));
  std::replace_if(stem.begin(), stem.end(), [](char c) { return !is_word({&c, 1}, ""); }, '-');
  stem = join(split(stem.substr(0, 24), "-"), "-");
  return fmt::format("{}-{}", stem.empty() ? "sandbox" : stem, hex(random_bytes(3)));
}

// In a service these paths are the client's, and are never opened.
Status settle_paths(Record& record) {
  Settings& settings = record.settings;
  if (!settings.profile_name.empty()) {
    settings = {.home = "/home/agent",
                .remove_on_exit = settings.remove_on_exit,
                .copy = true,
                .profile_name = settings.profile_name,
                .unfilled = settings.unfilled,
                .terms = settings.terms};
    return done;
  }
  if (settings.home.empty()) settings.home = home_folder();
  if (const auto real = real_path(settings.home)) settings.home = *real;
  if (record.project == no_project) {
    settings.copy = true;
    return done;
  }
  const auto project = real_path(record.project);
  if (!project || !is_folder(*project))
    return fail(Fault::Invalid, "the project {} is not a folder", record.project);
  record.project = *project;
  return settings.broad ? done : workspace::check_project(record.project, settings.home);
}

}  // namespace

Result<PublishedPort> PublishedPort::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const std::int64_t host = parse_number(text.substr(0, colon)).value_or(0);
  const std::int64_t jail = parse_number(text.substr(colon + 1)).value_or(0);
  // A jail cannot bind lower ports, and two of them are the daemon's.
  if (host < 1 || host > 65535 || jail < 1024 || jail > 65535) {
    return fail(Fault::Invalid,
                "cannot publish \"{}\"; write [HOST_PORT:]PORT, with a PORT from 1024 to 65535",
                shorten(text, 40));
  }
  return PublishedPort{static_cast<std::uint16_t>(host), static_cast<std::uint16_t>(jail)};
}

Status Sandbox::check_filled() const {
  if (!settings.unfilled) return done;
  return fail(Fault::Conflict,
              "the project is not yet copied into {}, or that or its removal was cut short", name);
}

Result<Strings> apply_bounds(const Record& record, policy::Profile& profile) {
  const Json& stored = record.settings.terms.bounds;
  if (stored.is_null()) return Strings();
  ASSIGN(const auto bounds, contract::decode<contract::Bounds>(stored));
  return policy::narrow(profile, bounds, !record.settings.profile_name.empty());
}

Result<Sandbox> Sandbox::from(Record record) {
  ASSIGN(policy::Profile profile, read_profile(record.layers));
  TRY(apply_bounds(record, profile));
  // Its checkpoints have the whole home folder as it is.
  if (record.project == no_project) profile.checkpoints.state.clear();
  policy::name_own_refs(profile.pushes, record.name);
  if (record.replay() != nullptr) restrict_for_replay(profile);
  if (record.build() != nullptr) restrict_for_build(profile);
  return Sandbox{std::move(record), std::move(profile)};
}

Result<Sandbox> draft_sandbox(const std::string& owner, CreateRequest request) {
  if (!request.project.starts_with('/')) {
    return fail(Fault::Invalid, "the project must be an absolute path");
  }
  Record record{.id = hex(random_bytes(8)),
                .owner = owner,
                .project = std::move(request.project),
                .role = std::move(request.role),
                .settings = std::move(request.settings),
                .layers = std::move(request.layers),
                .seed = random_bytes(32),
                .created_at = now_ms(),
                .deadline = request.deadline};
  TRY(settle_paths(record));
  record.settings.unnamed = request.name.empty();
  record.name = request.name.empty() ? name_for(record.project) : request.name;
  if (!is_word(record.name, "-_.") || !is_word(record.name.substr(0, 1), "") ||
      record.name.size() > max_name_length) {
    return fail(Fault::Invalid,
                "a sandbox's name has up to {} letters, digits, '-', '_' and '.', and starts with "
                "a letter or digit",
                max_name_length);
  }
  ASSIGN(Sandbox sandbox, Sandbox::from(std::move(record)));
  sandbox.settings.copy = sandbox.settings.copy || sandbox.profile.files.mode == "copy";
  return sandbox;
}

}  // namespace paddock
