#include "cli/trust.h"

#include <unistd.h>

#include <span>

#include "base/crypto.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/profiles.h"

namespace paddock::cli {
namespace {

std::string project_file(const std::string& project) {
  return join_path(project, "paddock.toml");
}

std::string trust_file(const StateFolder& state, const std::string& project) {
  return join_path(state.trusted(), hex(sha256({project})));
}

// Covers the files and not the presets, which only a new release changes.
std::string fingerprint(const profiles::Loader& loader) {
  std::string digests;
  for (const policy::Layer& layer : loader.layers()) {
    if (!layer.name.starts_with("preset ")) digests += sha256({layer.text});
  }
  return hex(sha256({digests}));
}

struct TrustOptions {
  std::string project;
  bool revoke = false;
};

Result<int> change_trust(const TrustOptions& options) {
  ASSIGN(const StateFolder state, StateFolder::from_environment());
  ASSIGN(const std::string project, find_project(options.project));
  const std::string record = trust_file(state, project);
  if (options.revoke) {
    if (unlink(record.c_str()) != 0 && errno != ENOENT) return os_error("cannot remove {}", record);
    say(fmt::format("{} is no longer trusted", project_file(project)));
    return 0;
  }
  profiles::Loader loader(home_folder(), project);
  TRY(loader.add(project_file(project)));
  TRY(policy::combine(loader.layers()));
  TRY(make_private_folders(state.trusted()));
  TRY(replace_file(record, fingerprint(loader)));
  say(fmt::format("trusted, as it stands now: {}", join(loader.files(), ", ")));
  return 0;
}

}  // namespace

Status add_project_file(profiles::Loader& loader, const Strings& profiles,
                        const std::string& project, const StateFolder& state) {
  const std::string file = project_file(project);
  const auto real = real_path(file);
  for (const std::string& named : profiles) {
    if (const auto other = real_path(named); real && other && *real == *other) return done;
  }
  // Setting OpenSSL up for the hash takes a millisecond of every start.
  if (!exists(state.trusted()) || !exists(trust_file(state, project))) {
    if (real) say(fmt::format("{} is not used until you read it and run `paddock trust`", file));
    return done;
  }
  ASSIGN(const std::string trusted, read_file(trust_file(state, project), kib));
  if (!real) return fail("{} was trusted and is gone; run `paddock trust --revoke`", file);
  // What was trusted is the file by itself, and `loader` skips those that it has already.
  profiles::Loader alone(home_folder(), project);
  TRY(alone.add(file));
  const size_t before = loader.layers().size();
  TRY(loader.add(file));
  const auto is_unchanged = [&](const policy::Layer& layer) {
    return std::ranges::count(alone.layers(), layer.text, &policy::Layer::text) > 0;
  };
  if (fingerprint(alone) == trusted &&
      std::ranges::all_of(std::span(loader.layers()).subspan(before), is_unchanged)) {
    return done;
  }
  return fail("{} or a file that it extends has changed; read it, then run `paddock trust`", file);
}

Command trust_command() {
  const auto options = std::make_shared<TrustOptions>();
  return {.name = "trust",
          .summary = "Use this project's paddock.toml as it stands now",
          .parameters = {Parameter{"--project", &options->project,
                                   "The project (default: the one around here)"}
                             .offers(Offer::Folders),
                         Parameter{"--revoke", &options->revoke, "Stop using it"}},
          .action = [options] { return change_trust(*options); }};
}

}  // namespace paddock::cli
