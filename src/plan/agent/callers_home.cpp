#include "plan/agent/callers_home.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/files.h"

namespace paddock::plan {
namespace {

std::string written_mark(const StateFolder& state, const std::string& tree) {
  return state.project(tree) + "/written";
}

// The innermost tree around the path that some jail could write; empty if there is none.
std::string written_tree_around(const StateFolder& state, std::string path) {
  while (path != "/") {
    path = parent_of(path);
    if (exists(written_mark(state, path))) return path;
  }
  return {};
}

}  // namespace

CallersHome::CallersHome(const StateFolder& state, const Sandbox& sandbox,
                         const StringMap& environment, const jail::Layout& layout)
    : state_(state), sandbox_(sandbox), layout_(layout) {
  for (const auto& [path, text] : sandbox.profile.agent.moved) {
    const size_t end = std::min(text.find('/'), text.size());
    const auto value = environment.find(text.substr(1, end - 1));
    if (value != environment.end() && value->second.starts_with('/'))
      moved_[path.substr(2)] = "/" + join(split(value->second + text.substr(end), "/"), "/");
  }
  for (const std::string& glob : sandbox.profile.agent.logins) {
    // Where a variable has moved the agent's folder, the usual one may have a login too.
    Strings places = expand_glob(sandbox.settings.home + glob.substr(1));
    for (const std::string& path : matches(glob)) places.push_back(place_of(path));
    for (const std::string& place : places) {
      if (const auto real = real_path(place)) logins_.push_back(*real);
    }
  }
}

std::string CallersHome::place_of(const std::string& path) const {
  // A longer path sorts after the folder that it is in.
  for (auto entry = moved_.rbegin(); entry != moved_.rend(); ++entry) {
    if (is_within(path, entry->first)) return entry->second + path.substr(entry->first.size());
  }
  return join_path(sandbox_.settings.home, path);
}

Strings CallersHome::matches(const std::string& glob) const {
  const std::string whole = glob.substr(2);
  if (!contains(whole, "*")) return {whole};
  const std::string folder = whole.substr(0, whole.rfind('/') + 1);
  Strings paths;
  for (const std::string& name : list_folder(place_of(folder))) {
    if (fnmatch(name_of(whole).c_str(), name.c_str(), 0) == 0) paths.push_back(folder + name);
  }
  return paths;
}

Result<std::string> CallersHome::resolve(const std::string& place) const {
  const auto traced = jail::trace_path(place);
  if (!traced) {
    const int code = traced.error().code;
    return fail(code == ENOENT || code == ENOTDIR ? Fault::NotFound : Fault::Failed, "{}",
                traced.error().message);
  }
  for (const auto& [link, target] : traced->links) {
    const std::string tree = written_tree_around(state_, link);
    if (tree.empty() || is_within(traced->real, tree)) continue;
    return fail(Fault::Denied,
                "{} is a link out of {}, which a jail could write; link to {} from outside that "
                "folder, if it is yours, or check that folder's links and remove {}",
                link, tree, traced->real, written_mark(state_, tree));
  }
  const auto home = real_path(sandbox_.settings.home);
  if (home && is_within(*home, traced->real))
    return fail(Fault::Denied, "it leads to your whole home folder");
  TRY(check(traced->real));
  return traced->real;
}

Status CallersHome::check(const std::string& real) const {
  const auto meets = [&](const std::string& other) {
    return is_within(real, other) || is_within(other, real);
  };
  if (std::ranges::any_of(logins_, meets))
    return fail(Fault::Denied, "it leads to a login or a history of prompts");
  if (is_within_any(real, {"/proc", "/sys", "/dev"})) return fail(Fault::Denied, "it is no file");
  for (const auto& [path, what] : layout_.forbidden) {
    if (meets(path)) return fail(Fault::Denied, "it would expose {}", what);
  }
  for (const auto& [path, pinned] : layout_.hidden) {
    if (is_within(real, path)) return fail(Fault::Denied, "{} is hidden", path);
  }
  return done;
}

bool CallersHome::is_covered(const std::string& path) const {
  const std::string target = join_path(layout_.home, path);
  const auto holds = [&](const std::string& tree) {
    return is_within(target, tree) && is_within(tree, layout_.home);
  };
  const auto holds_target = [&](const auto& entry) { return holds(entry.first); };
  return std::ranges::any_of(layout_.writable.paths, holds) ||
         std::ranges::any_of(layout_.readable.paths, holds) ||
         std::ranges::any_of(layout_.own, holds_target) ||
         std::ranges::any_of(layout_.shown, holds_target);
}

Status note_writable_trees(const StateFolder& state, const jail::Layout& layout) {
  for (const std::string& tree : layout.writable.paths)
    TRY(make_private_folders(written_mark(state, tree)));
  return done;
}

}  // namespace paddock::plan
