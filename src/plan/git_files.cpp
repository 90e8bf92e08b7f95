#include "plan/git_files.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "plan/masks.h"
#include "plan/secrets.h"
#include "plan/tools/tool_secrets.h"
#include "profiles/loader.h"
#include "secrets/formats.h"
#include "workspace/project.h"

namespace paddock::plan {
namespace {

using secrets::GitConfigs;
using workspace::GitConfig;

constexpr size_t max_git_text = 256 * kib;

class GitPlanner {
 public:
  GitPlanner(const StateFolder& state, const Sandbox& sandbox, const RunRequest& request,
             FilePlan& plan)
      : state_(state), sandbox_(sandbox), given_(request.git), plan_(plan), layout_(plan.layout) {}

  // The caller's settings stand in for the system's, so the agent can still have its own.
  Result<StringMap> plan() {
    for (const auto& [name, text] : given_) {
      if (text.size() > max_git_text)
        return fail(Fault::TooLarge, "git's {} is larger than {}", name, format_size(max_git_text));
    }
    // Over HTTP/2, libcurl 7.88 sometimes asks git for more of a push that has ended, and hangs.
    config_ = "[safe]\n\tdirectory = *\n[http]\n\tversion = HTTP/1.1\n";
    // Without one git refuses to commit. Whatever comes later wins.
    config_ += "[user]\n\tname = Paddock agent\n\temail = agent@paddock.invalid\n";
    if (sandbox_.profile.personal.enabled) add_settings();
    if (sandbox_.is_personal()) {
      TRY(add_aliases());
      TRY(add_hooks());
    }
    if (!sandbox_.is_copy()) tell_what_is_missing();
    layout_.files["/etc/gitconfig"] = config_;
    layout_.why["/etc/gitconfig"] = "git's settings, with yours but for secrets";
    // A git that was built for another prefix looks elsewhere.
    StringMap variables{{"GIT_CONFIG_SYSTEM", "/etc/gitconfig"}};
    if (!given_.contains("signing")) return variables;
    const bool is_repositorys = given("signing") == "repository";
    plan_.notices_once.push_back(fmt::format(
        "{} for signatures, but commits made in the jail are not signed, since your key stays "
        "outside; sign them there with `git rebase --force-rebase --gpg-sign BASE`",
        is_repositorys ? "this repository asks" : "your git settings ask"));
    // As `git -c` sets it. Nothing weaker wins over the repository's own setting.
    if (is_repositorys)
      variables["GIT_CONFIG_PARAMETERS"] = "'commit.gpgsign=false' 'tag.gpgsign=false'";
    return variables;
  }

 private:
  std::string given(const std::string& name) const {
    return given_.contains(name) ? given_.at(name) : "";
  }

  void set(const char* name, const std::string& value) {
    config_ += GitConfig().with({{{"core", std::nullopt, name}, {value}}});
  }

  bool is_shown(const std::string& path) const {
    const auto shows = [&](const std::string& tree) { return is_within(path, tree); };
    return is_within_any(path, jail::system_folders()) ||
           std::ranges::any_of(layout_.readable.paths, shows) ||
           std::ranges::any_of(layout_.writable.paths, shows);
  }

  void add_settings() {
    config_ += given("config");
    for (const std::string name : {"attributes", "ignore"}) {
      if (!given_.contains(name)) continue;
      layout_.files["/etc/git" + name] = given(name);
      layout_.why["/etc/git" + name] = fmt::format("your global git {} file", name);
      set(name == "ignore" ? "excludesFile" : "attributesFile", "/etc/git" + name);
    }
  }

  Status add_aliases() {
    if (!given_.contains("aliases")) return done;
    ASSIGN(const GitConfig aliases, GitConfig::parse(given("aliases")));
    const auto catalogue = secrets::Catalogue::with(sandbox_.profile.secrets);
    GitConfig::Settings left_out;
    Strings names;
    for (const auto& [key, values] : aliases.settings()) {
      if (!seems_secret(*catalogue, values.back())) continue;
      left_out[key] = {};
      names.push_back(key.text());
    }
    config_ += aliases.with(left_out);
    if (names.empty()) return done;
    plan_.notices_once.push_back(printable(fmt::format(
        "git's {} stays outside, since it seems to hold a secret; let it read that from a variable",
        join(names, ", "))));
    return done;
  }

  // A command has its assignments and headers anywhere in its line.
  static bool seems_secret(const secrets::Catalogue& catalogue, const std::string& command) {
    const std::string parts =
        fmt::format("alias = {}\n{}\n{}\n", command, join(split(command, "\"'"), "\n"),
                    join(split(command, " !;\"'"), "\n"));
    const auto suspects = secrets::find_suspects(catalogue, "git", parts);
    return !suspects || !suspects->empty();
  }

  // The folder, and the programs that its links lead to.
  Status add_hooks() {
    if (!given_.contains("hooks")) return done;
    const std::string typed = given("hooks");
    if (!typed.starts_with('/') && !typed.starts_with("~/")) {
      set("hooksPath", typed);
      return done;
    }
    const std::string folder = profiles::resolve_path(typed, sandbox_.settings.home, "/");
    set("hooksPath", folder);
    if (!is_folder(folder) || !show(folder)) return done;
    Strings files;
    ASSIGN(const std::string real, real_path(folder));
    for (const std::string& name : list_folder(real)) {
      const std::string hook = join_path(real, name);
      const bool is_seen =
          !read_link(hook) || (access(hook.c_str(), X_OK) == 0 && !is_folder(hook) && show(hook));
      if (is_seen) hide_if_keyed(hook);
    }
    const auto masker = secrets::Masker::of(sandbox_.profile, state_.masking(), sandbox_.project);
    if (!masker || is_within_any(real, writable_trees(sandbox_))) return done;
    workspace::walk(real, [&](const std::string& path, unsigned char type) {
      if (type == DT_SOCK || type == DT_FIFO || name_of(path) == ".git") {
        layout_.hidden[path] = false;
        return false;
      }
      if (masker->may_cover(path)) files.push_back(path);
      return true;
    });
    return add_fixed_masks(*masker, files, {real}, layout_);
  }

  void hide_if_keyed(const std::string& hook) {
    const auto file = real_path(hook);
    // A file such as .env is masked instead.
    if (!file || name_of(hook).starts_with(".env") ||
        is_within_any(*file, writable_trees(sandbox_)))
      return;
    const auto text = read_file(*file, max_git_text);
    if (!text || !KeySpotter(sandbox_.profile.secrets).finds_one_in(*text)) return;
    layout_.hidden[*file] = false;
    plan_.notices_once.push_back(printable(fmt::format(
        "git's hook {} does not run, since it holds a key; let it read that from a variable",
        hook)));
  }

  // False if it is left out.
  bool show(const std::string& path) {
    const auto traced = jail::trace_path(path);
    if (!traced) return false;
    Strings agents = writable_trees(sandbox_);
    agents.insert(agents.end(), {sandbox_.project, state_.path()});
    const auto is_agents = [&](const auto& link) { return is_within_any(link.first, agents); };
    const auto is_inside = [&](const auto& secret) {
      return is_within(secret.first, traced->real);
    };
    if (!is_shown(traced->real)) {
      if (is_within_any(traced->real, agents) || std::ranges::any_of(traced->links, is_agents) ||
          std::ranges::any_of(layout_.forbidden, is_inside) ||
          (is_folder(traced->real) &&
           !workspace::check_project(traced->real, sandbox_.settings.home))) {
        tell_of_hooks(traced->real);
        return false;
      }
      layout_.readable.paths.insert(traced->real);
      layout_.why[traced->real] = "your git hooks";
    }
    for (const auto& link : traced->links) {
      if (!is_shown(link.first)) layout_.readable.links.insert(link);
    }
    return true;
  }

  void tell(std::string_view what, const char* key, const std::string& path) {
    plan_.notices_once.push_back(
        printable(fmt::format("{} {}, which the jail does not see; if that is as you set it up, "
                              "name it in a profile's {}",
                              what, shorten(path, 300), key)));
  }
  void tell_of_hooks(const std::string& path) {
    tell("git's hooks do not run, since they are in", "files.read", path);
  }

  // The files that name these places are the agent's to forge, so none is shown unasked.
  void tell_what_is_missing() {
    const std::string pointer = join_path(sandbox_.project, ".git");
    const std::string folder =
        workspace::repository_outside(sandbox_.project)
            .value_or(workspace::follow_git_pointer(pointer).value_or(pointer));
    if (folder != pointer && !is_shown(folder))
      tell("git does not work, since .git leads to", "files.write", folder);
    const Strings lenders = workspace::borrowed_objects(folder);
    const auto unseen =
        std::ranges::find_if(lenders, [&](const auto& path) { return !is_shown(path); });
    if (unseen != lenders.end())
      tell("git lacks the objects that it borrows from", "files.read", *unseen);
    if (!given_.contains("repository-hooks")) return;
    const auto hooks = real_path(profiles::resolve_path(given("repository-hooks"),
                                                        sandbox_.settings.home, sandbox_.project));
    if (hooks && is_folder(*hooks) && !is_shown(*hooks)) tell_of_hooks(*hooks);
  }

  const StateFolder& state_;
  const Sandbox& sandbox_;
  const StringMap& given_;
  FilePlan& plan_;
  jail::Layout& layout_;
  std::string config_;
};

// A profile that makes a repository's config read-only, or hides it, is heeded.
bool may_have_copy(const std::string& path, const jail::Layout& layout) {
  const auto is_above = [&](const std::string& shut) { return is_within(path, shut); };
  return (name_of(path) == "config" || name_of(path) == "config.worktree") && !read_link(path) &&
         workspace::is_git_folder(parent_of(path)) &&
         std::ranges::none_of(layout.hidden,
                              [&](const auto& one) { return is_above(one.first); }) &&
         std::ranges::none_of(layout.readable.paths, is_above) &&
         std::ranges::any_of(layout.writable.paths, is_above);
}

}  // namespace

Result<std::shared_ptr<GitConfigs>> add_git_configs(const StateFolder& state,
                                                    const Sandbox& sandbox,
                                                    std::shared_ptr<const secrets::Masker> masker,
                                                    workspace::Guard& guard, jail::Layout& layout) {
  Strings paths = layout.guarded;
  std::erase_if(paths, [&](const std::string& path) { return !may_have_copy(path, layout); });
  auto configs =
      std::make_shared<GitConfigs>(std::move(masker), state.sandbox(sandbox.id), sandbox.project);
  if (!paths.empty() || !configs->paths().empty()) TRY(configs->begin(paths));
  if (configs->paths().empty()) return std::shared_ptr<GitConfigs>();
  layout.own[GitConfigs::jail_folder] = configs->folder();
  layout.why[GitConfigs::jail_folder] = "the sandbox's copies of your repositories' git settings";
  for (const std::string& path : configs->paths()) {
    layout.masked.erase(path);
    layout.redirected[path] = GitConfigs::link_for(path);
    layout.links[GitConfigs::link_for(path)] = GitConfigs::copy_for(path);
    layout.why[path] = "a copy, from which only harmless settings reach yours";
  }
  guard.watch_also(configs->folder());
  return configs;
}

std::shared_ptr<GitConfigs> git_configs_of(const StateFolder& state, const Sandbox& sandbox,
                                           std::shared_ptr<const secrets::Masker> masker) {
  auto configs =
      std::make_shared<GitConfigs>(std::move(masker), state.sandbox(sandbox.id), sandbox.project);
  return configs->paths().empty() ? nullptr : configs;
}

std::string ignore_file_of(const StateFolder& state, const std::string& sandbox) {
  return state.sandbox(sandbox) + "/gitignore";
}

Result<StringMap> add_git_files(const StateFolder& state, const Sandbox& sandbox,
                                const RunRequest& request, FilePlan& plan) {
  ASSIGN(StringMap variables, GitPlanner(state, sandbox, request, plan).plan());
  const std::string file = ignore_file_of(state, sandbox.id);
  const std::string rules = request.git.contains("ignore") ? request.git.at("ignore") : "";
  const auto kept = read_file(file, max_git_text);
  // Without them, `diff` only shows more.
  if (!request.preview && !request.git.empty() && rules != (kept ? *kept : ""))
    ignore(replace_file(file, rules));
  return variables;
}

}  // namespace paddock::plan
