#include "supervisor/sandbox.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "policy/loader.h"
#include "workspace/project.h"

namespace paddock::supervisor {
namespace {

constexpr size_t max_name_length = 63;

Result<policy::Profile> read_profile(const Json& layers) {
  if (!layers.is_array()) return fail(Fault::Invalid, "a profile is a list of layers");
  ASSIGN(const auto list, policy::layers_from_json(layers.get_array()));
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
  std::string stem = lower(name_of(project));
  std::replace_if(stem.begin(), stem.end(), [](char c) { return !is_word({&c, 1}, ""); }, '-');
  stem = join(split(stem.substr(0, 24), "-"), "-");
  return fmt::format("{}-{}", stem.empty() ? "sandbox" : stem, hex(random_bytes(3)));
}

// In a service these paths are the client's, and are never opened.
Status settle_paths(store::SandboxRecord& record, Settings& settings) {
  if (!settings.profile_name.empty()) {
    settings = {"/home/agent", {}, settings.remove_on_exit, false, true, settings.profile_name};
    return done;
  }
  const auto project = real_path(record.project);
  if (!project || !is_folder(*project))
    return fail(Fault::Invalid, "the project {} is not a folder", record.project);
  record.project = *project;
  if (settings.home.empty()) settings.home = home_folder();
  if (const auto real = real_path(settings.home)) settings.home = *real;
  return settings.broad ? done : workspace::check_project(record.project, settings.home);
}

}  // namespace

Json Settings::encode() const {
  return JsonObject{{"home", home},
                    {"profile_files", to_json(profile_files)},
                    {"remove_on_exit", remove_on_exit},
                    {"broad", broad},
                    {"copy", copy},
                    {"profile_name", profile_name},
                    {"serves", serves},
                    {"server", server},
                    {"agent_trees", to_json(agent_trees)},
                    {"replays", replays},
                    {"replay_after", replay.after},
                    {"replay_last", replay.last},
                    {"replay_start", replay.start},
                    {"replay_in_place", replay.in_place},
                    {"builds", builds},
                    {"as_root", as_root},
                    {"pooled", pooled},
                    {"filled", filled}};
}

Settings Settings::decode(const Json& json) {
  return {text_of(json, "home"),
          strings_of(json, "profile_files"),
          flag_of(json, "remove_on_exit"),
          flag_of(json, "broad"),
          flag_of(json, "copy"),
          text_of(json, "profile_name"),
          text_of(json, "serves"),
          text_of(json, "server"),
          strings_of(json, "agent_trees"),
          text_of(json, "replays"),
          {number_of(json, "replay_after"), number_of(json, "replay_last"),
           number_of(json, "replay_start"), flag_of(json, "replay_in_place")},
          text_of(json, "builds"),
          flag_of(json, "as_root"),
          flag_of(json, "pooled"),
          flag_of(json, "filled")};
}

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

Json JailFacts::encode() const {
  return JsonObject{{"command", to_json(arguments)},
                    {"folder", folder},
                    {"environment", to_json(environment)},
                    {"credentials", to_json(credentials)},

                    {"attached", attached},
                    {"setup", setup},
                    {"published", to_json(published)},
                    {"disk_trees", to_json(disk_trees)},
                    {"disk_before", disk_before},
                    {"guard", guard},
                    {"freezer", freezer},
                    {"revoked", to_json(revoked)},
                    {"frozen", frozen},
                    {"checkpointed", checkpointed},
                    {"caller_path", caller_path},
                    {"asleep", asleep},
                    {"woken", woken},
                    {"snapshot", snapshot},
                    {"skills", skills}};
}

JailFacts JailFacts::decode(const Json& json) {
  return {strings_of(json, "command"),
          text_of(json, "folder"),
          string_map_of(json, "environment"),
          strings_of(json, "credentials"),

          flag_of(json, "attached"),
          flag_of(json, "setup"),
          strings_of(json, "published"),
          strings_of(json, "disk_trees"),
          number_of(json, "disk_before"),
          member(json, "guard"),
          text_of(json, "freezer"),
          strings_of(json, "revoked"),
          text_of(json, "frozen"),
          flag_of(json, "checkpointed"),
          text_of(json, "caller_path"),
          flag_of(json, "asleep"),
          flag_of(json, "woken"),
          text_of(json, "snapshot"),
          array_of(json, "skills")};
}

Result<Sandbox> Sandbox::from(store::SandboxRecord record) {
  ASSIGN(policy::Profile profile, read_profile(record.profile));
  Settings settings = Settings::decode(record.settings);
  if (!settings.replays.empty()) restrict_for_replay(profile);
  if (!settings.builds.empty()) restrict_for_build(profile);
  return Sandbox{std::move(record), std::move(settings), std::move(profile)};
}

Result<store::SandboxRecord> new_record(const std::string& owner, const CreateRequest& request) {
  if (!request.project.starts_with('/')) {
    return fail(Fault::Invalid, "the project must be an absolute path");
  }
  store::SandboxRecord record;
  Settings settings = request.settings;
  record.project = request.project;
  TRY(settle_paths(record, settings));
  record.name = request.name.empty() ? name_for(record.project) : request.name;
  if (!is_word(record.name, "-_.") || !is_word(record.name.substr(0, 1), "") ||
      record.name.size() > max_name_length) {
    return fail(Fault::Invalid,
                "a sandbox's name has up to {} letters, digits, '-', '_' and '.', and starts with "
                "a letter or digit",
                max_name_length);
  }
  record.profile = request.profile;
  ASSIGN(const policy::Profile profile, read_profile(record.profile));
  settings.copy = settings.copy || profile.files.mode == "copy";
  record.id = hex(random_bytes(8));
  record.owner = owner;
  record.settings = settings.encode();
  record.seed = random_bytes(32);
  record.created_at = now_ms();
  return record;
}

}  // namespace paddock::supervisor
