#include "cli/trust.h"

#include <unistd.h>

#include <span>

#include "base/crypto.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "profiles/providers.h"
#include "workspace/git.h"
#include "workspace/git_index.h"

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

// What the user trusted. Git replaces and deletes the files that it tracks, so their texts are kept
// here, and used in the place of whatever is checked out.
struct Trusted {
  std::string fingerprint;
  StringMap committed;  // by their paths in the project

  static Trusted of(const profiles::Loader& loader, const std::string& project) {
    Trusted trusted{cli::fingerprint(loader)};
    workspace::TrackedFiles tracked;
    for (const policy::Layer& layer : loader.layers()) {
      if (contains(loader.files(), layer.name) && is_within(layer.name, project) &&
          tracked.has(layer.name))
        trusted.committed[layer.name.substr(join_path(project, "").size())] = layer.text;
    }
    return trusted;
  }

  static Result<Trusted> read(const std::string& record) {
    ASSIGN(const std::string text, read_file(record, 64 * mib));
    const size_t end = text.find('\n');
    if (end == std::string::npos) return Trusted{text};
    ASSIGN(const Json rest, parse_json(text.substr(end + 1)));
    return Trusted{text.substr(0, end), string_map_of(rest, "committed")};
  }

  std::string text() const {
    return fingerprint + "\n" + to_text(JsonObject{{"committed", to_json(committed)}});
  }
};

// A linked worktree has the trust of its repository's main one, for a file that is committed.
std::optional<std::string> record_for(const StateFolder& state, const std::string& project) {
  // Setting OpenSSL up for the hash takes a millisecond of every start.
  if (!exists(state.trusted())) return std::nullopt;
  if (exists(trust_file(state, project))) return trust_file(state, project);
  const auto repository = workspace::repository_outside(project);
  if (!repository || name_of(*repository) != ".git") return std::nullopt;
  std::string record = trust_file(state, parent_of(*repository));
  const auto trusted = Trusted::read(record);
  if (!trusted || !trusted->committed.contains("paddock.toml")) return std::nullopt;
  return record;
}

// The texts for the loader. A file that differs from its own and from git's has been edited.
Result<StringMap> texts_to_pin(const Trusted& trusted, const std::string& project) {
  StringMap texts;
  workspace::TrackedFiles tracked;
  for (const auto& [name, text] : trusted.committed) {
    const std::string path = join_path(project, name);
    texts[path] = text;
    const auto present = read_file(path, profiles::max_profile_bytes);
    if (present && *present == text) continue;
    if (present ? !tracked.has_as(path, *present) : tracked.has(path))
      return fail("{} has changed or is gone; read it, then run `paddock trust`", path);
    say(fmt::format(
        "{} is not on this branch as you trusted it, so the version that you trusted is used; {}",
        path,
        present ? "to use this one, read it and run `paddock trust`"
                : "`paddock trust --revoke` ends that"));
  }
  return texts;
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
    if (record_for(state, project))
      return fail(
          "this worktree has the trust of the main one; run `paddock trust --revoke` there");
    say(fmt::format("{} is no longer trusted", project_file(project)));
    return 0;
  }
  profiles::Loader loader(home_folder(), project);
  TRY(loader.add(project_file(project)));
  TRY(profiles::combine_with_providers(loader.layers(), profiles::Caller::here(project)));
  TRY(make_private_folders(state.trusted()));
  TRY(replace_file(record, Trusted::of(loader, project).text()));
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
  const auto record = record_for(state, project);
  if (!record) {
    if (real) say(fmt::format("{} is not used until you read it and run `paddock trust`", file));
    return done;
  }
  ASSIGN(const Trusted trusted, Trusted::read(*record));
  ASSIGN(const StringMap pinned, texts_to_pin(trusted, project));
  if (!real && !pinned.contains(file))
    return fail("{} was trusted and is gone; run `paddock trust --revoke`", file);
  // What was trusted is the file by itself, and `loader` skips those that it has already.
  profiles::Loader alone(home_folder(), project);
  alone.pin(pinned);
  TRY(alone.add(file));
  const size_t before = loader.layers().size();
  loader.pin(pinned);
  TRY(loader.add(file));
  const auto is_unchanged = [&](const policy::Layer& layer) {
    return std::ranges::count(alone.layers(), layer.text, &policy::Layer::text) > 0;
  };
  if (fingerprint(alone) == trusted.fingerprint &&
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
