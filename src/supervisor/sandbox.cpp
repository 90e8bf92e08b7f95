#include "supervisor/sandbox.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/state_folder.h"
#include "jail/exposure.h"
#include "policy/loader.h"

namespace paddock::supervisor {
namespace {

constexpr size_t max_name_length = 63;

Result<policy::Profile> read_profile(const Json& layers) {
  if (!layers.is_array()) return fail(Fault::Invalid, "a profile is a list of layers");
  ASSIGN(const auto list, policy::layers_from_json(layers.get_array()));
  ASSIGN(policy::Profile profile, policy::combine(list));
  if (const Strings keys = policy::unenforced_keys(profile); !keys.empty()) {
    return fail(Fault::Invalid, "this release cannot enforce {}; remove it from the profile",
                join(keys, ", "));
  }
  return profile;
}

std::string name_for(const std::string& project) {
  std::string stem = lower(name_of(project));
  std::replace_if(stem.begin(), stem.end(), [](char c) { return !is_word({&c, 1}, ""); }, '-');
  stem = join(split(stem.substr(0, 24), "-"), "-");
  return fmt::format("{}-{}", stem.empty() ? "sandbox" : stem, hex(random_bytes(3)));
}

Status check_project(const std::string& project, const std::string& home) {
  if (!is_folder(project)) return fail(Fault::Invalid, "the project {} is not a folder", project);
  if (is_within(home, project) || contains(jail::system_folders(), project)) {
    return fail(
        Fault::Denied,
        "{} is too much to give an agent as its project; change to a project's folder first",
        project);
  }
  return done;
}

}  // namespace

Json Settings::encode() const {
  return JsonObject{{"home", home},
                    {"profile_files", to_json(profile_files)},
                    {"remove_on_exit", remove_on_exit}};
}

Settings Settings::decode(const Json& json) {
  return {text_of(json, "home"), strings_of(json, "profile_files"),
          flag_of(json, "remove_on_exit")};
}

Json JailFacts::encode() const {
  return JsonObject{{"command", to_json(arguments)},       {"folder", folder},
                    {"environment", to_json(environment)}, {"credentials", to_json(credentials)},
                    {"turns_before", turns_before},        {"attached", attached}};
}

JailFacts JailFacts::decode(const Json& json) {
  return {strings_of(json, "command"),        text_of(json, "folder"),
          string_map_of(json, "environment"), strings_of(json, "credentials"),
          number_of(json, "turns_before"),    flag_of(json, "attached")};
}

Result<Sandbox> Sandbox::from(store::SandboxRecord record) {
  ASSIGN(policy::Profile profile, read_profile(record.profile));
  Settings settings = Settings::decode(record.settings);
  return Sandbox{std::move(record), std::move(settings), std::move(profile)};
}

Result<store::SandboxRecord> new_record(const std::string& owner, const CreateRequest& request) {
  if (!request.project.starts_with('/')) {
    return fail(Fault::Invalid, "the project must be an absolute path");
  }
  store::SandboxRecord record;
  const auto project = real_path(request.project);
  if (!project) return Error{project.error().message, Fault::Invalid};
  record.project = *project;
  record.name = request.name.empty() ? name_for(record.project) : request.name;
  if (!is_word(record.name, "-_.") || !is_word(record.name.substr(0, 1), "") ||
      record.name.size() > max_name_length) {
    return fail(Fault::Invalid,
                "a sandbox's name has up to {} letters, digits, '-', '_' and '.', and starts with "
                "a letter or digit",
                max_name_length);
  }
  Settings settings = request.settings;
  if (settings.home.empty()) settings.home = home_folder();
  if (const auto real = real_path(settings.home)) settings.home = *real;
  TRY(check_project(record.project, settings.home));
  record.profile = request.profile;
  TRY(read_profile(record.profile));
  record.id = hex(random_bytes(8));
  record.owner = owner;
  record.settings = settings.encode();
  record.seed = random_bytes(32);
  record.created_at = now_ms();
  return record;
}

}  // namespace paddock::supervisor
