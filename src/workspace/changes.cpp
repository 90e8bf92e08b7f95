#include "workspace/changes.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/files.h"
#include "workspace/patterns.h"

namespace paddock::workspace {
namespace {

constexpr std::array<std::string_view, 3> type_names{"file", "link", "folder"};

}  // namespace

std::string git_folder_of(const std::string& path) {
  // Some file systems take .GIT for .git.
  const size_t at = lower("/" + path + "/").find("/.git/");
  return at == std::string::npos ? "" : path.substr(0, at + 4);
}

bool runs_on_host(const std::string& path) {
  const std::string git = git_folder_of(path);
  if (git.empty()) return is_run_by_host_tools("/" + path);
  const std::string name = name_of(path);
  return path == git || name == "config" || name == "config.worktree" || name == "commondir" ||
         name == "git-rebase-todo" ||
         (contains(path.substr(git.size()), "/hooks/") && !name.ends_with(".sample"));
}

bool is_chosen(const std::string& path, const Strings& paths) {
  return paths.empty() || std::ranges::any_of(paths, [&](const std::string& one) {
           return one.empty() || is_within(path, one);
         });
}

Result<Strings> tidy_paths(const Strings& typed) {
  Strings paths;
  for (const std::string& one : typed) {
    Strings names = split(one, "/");
    if (one.starts_with('/') || contains(names, "..")) {
      return fail(Fault::Invalid, "write {} as a path from the project's top",
                  printable(shorten(one, 200)));
    }
    std::erase(names, ".");
    paths.push_back(join(names, "/"));
  }
  return paths;
}

std::vector<Change> of_files(const std::vector<Change>& changes) {
  std::vector<Change> files;
  for (Change change : changes) {
    if (is_folder_node(change.before)) change.before.reset();
    if (is_folder_node(change.after)) change.after.reset();
    if (change.before || change.after) files.push_back(std::move(change));
  }
  return files;
}

contract::ChangedFile describe(const Change& change) {
  const char* status = change.before ? "modified" : "added";
  return {.path = change.path,
          .status = change.after ? status : "deleted",
          .runs_on_host = change.after && runs_on_host(change.path)};
}

std::string fingerprint(const std::vector<Change>& changes, const Strings& context) {
  std::string all;
  const auto add = [&](std::string_view text) { all += fmt::format("{}:{}", text.size(), text); };
  const auto text_of = [](const std::optional<Node>& node) -> std::string {
    if (!node) return "";
    // What a folder holds has changes of its own.
    const std::string content = is_folder_node(node) ? "" : node->hash;
    return fmt::format("{} {} {}", static_cast<int>(node->type), node->mode, content);
  };
  add(std::to_string(changes.size()));
  for (const Change& change : changes) {
    add(change.path);
    add(text_of(change.before));
    add(text_of(change.after));
  }
  for (const std::string& text : context) add(text);
  return hex(sha256({all}));
}

std::optional<contract::Node> encode(const std::optional<Node>& node) {
  if (!node) return std::nullopt;
  return contract::Node{std::string(type_names.at(static_cast<size_t>(node->type))), node->mode,
                        node->size, base64_encode(node->hash)};
}

std::optional<Node> decode_node(const std::optional<contract::Node>& shown) {
  if (!shown) return std::nullopt;
  const auto* const type = std::ranges::find(type_names, shown->type);
  if (type == type_names.end()) return std::nullopt;
  return Node{static_cast<Node::Type>(type - type_names.begin()), shown->mode, shown->size,
              base64_decode(shown->hash).value_or("")};
}

}  // namespace paddock::workspace
