#include "workspace/image_layer.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <set>

#include "base/files.h"
#include "workspace/manifest.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

// Takes the next C string off a line, and returns it as a path from the top, such as "/bin/sh".
std::string take_listed_path(std::string_view& line) {
  static constexpr std::string_view letters = "abfnrtv";
  static constexpr std::string_view controls = "\a\b\f\n\r\t\v";
  std::string text;
  size_t at = std::min(line.find('"'), line.size()) + 1;
  for (; at + 1 < line.size() && line[at] != '"'; ++at) {
    if (line[at] != '\\') {
      text += line[at];
    } else if (const char escaped = line[++at]; escaped >= '0' && escaped <= '3') {
      text += static_cast<char>(strtol(std::string(line.substr(at, 3)).c_str(), nullptr, 8));
      at += 2;
    } else {
      const size_t letter = letters.find(escaped);
      text += letter == std::string_view::npos ? escaped : controls[letter];
    }
  }
  line.remove_prefix(std::min(at + 1, line.size()));
  Strings steps = split(text, "/");
  std::erase(steps, ".");
  return "/" + join(steps, "/");
}

// Where a folder is on the host, with `top` as the root for every link on the way.
Result<std::string> folder_within(const std::string& top, const std::string& path) {
  ASSIGN(const Fd root, open_file(top, O_PATH | O_DIRECTORY));
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  for (int attempt = 0; attempt < 100; ++attempt) {
    const Fd folder(
        static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
    if (folder) return real_path(path_of(folder));
    // A rename anywhere on the machine can make the kernel doubt a "..".
    if (errno != EAGAIN) break;
  }
  return os_error("{} leads to no folder of the image", printable(path));
}

Result<std::string> name_within(const std::string& top, const std::string& path) {
  ASSIGN(const std::string folder, folder_within(top, parent_of(path)));
  return join_path(folder, name_of(path));
}

mode_t own_mode_of(const std::string& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0 ? info.st_mode : 0;
}

// Paths are from the top of the layer, and each `onto` is the matching folder of the tree.
class LayerMerger {
 public:
  LayerMerger(std::string layer, std::string tree)
      : layer_(std::move(layer)), tree_(std::move(tree)) {}

  Status merge(const std::string& listing) {
    for (const std::string& line : split(listing, "\n")) TRY(heed(line));
    // Whiteouts go first, since they are for the lower layers alone.
    TRY(obey_whiteouts("", tree_));
    return move("", tree_);
  }

 private:
  Status heed(std::string_view line) {
    const char type = line.front();
    if (contains(line.substr(0, line.find('"')), "Creating directory")) return done;
    if (type == 'd') named_folders_.insert(take_listed_path(line));
    if (type != 'h') return done;
    const std::string name = take_listed_path(line);
    return complete_link(name, take_listed_path(line));
  }

  // Tar could not make a hard link to a file of a lower layer.
  Status complete_link(const std::string& name, const std::string& target) const {
    ASSIGN(const std::string to, name_within(layer_, name));
    if (is_present(to)) return done;
    for (const std::string& top : {layer_, tree_}) {
      const auto from = name_within(top, target);
      if (from && linkat(AT_FDCWD, from->c_str(), AT_FDCWD, to.c_str(), 0) == 0) return done;
    }
    return fail("{} cannot be made a hard link to {}", printable(name), printable(target));
  }

  // An implied folder says nothing of what is there, so a link in its place stays and is followed.
  Result<std::string> place_for(const std::string& path, const std::string& onto) const {
    std::string place = join_path(onto, name_of(path));
    if (named_folders_.contains(path) || !S_ISLNK(own_mode_of(place))) return place;
    return folder_within(tree_, place.substr(tree_.size()));
  }

  Status obey_whiteouts(const std::string& folder, const std::string& onto) const {
    const Strings names = list_folder(layer_ + folder);
    Strings gone = contains(names, ".wh..wh..opq") ? list_folder(onto) : Strings();
    for (const std::string& name : names) {
      if (name.starts_with(".wh.") && is_plain_name(name.substr(4))) gone.push_back(name.substr(4));
    }
    for (const std::string& name : gone) TRY(remove_tree(join_path(onto, name)));
    for (const std::string& name : names) {
      const std::string path = fmt::format("{}/{}", folder, name);
      if (name.starts_with(".wh.") || !S_ISDIR(own_mode_of(layer_ + path))) continue;
      const auto place = place_for(path, onto);
      if (place && S_ISDIR(own_mode_of(*place))) TRY(obey_whiteouts(path, *place));
    }
    return done;
  }

  Status move(const std::string& folder, const std::string& onto) const {
    for (const std::string& name : list_folder(layer_ + folder)) {
      if (name.starts_with(".wh.")) continue;
      const std::string path = fmt::format("{}/{}", folder, name);
      const std::string from = layer_ + path;
      if (S_ISDIR(own_mode_of(from))) {
        ASSIGN(const std::string place, make_folder(path, onto));
        TRY(move(path, place));
        continue;
      }
      const std::string to = join_path(onto, name);
      TRY(remove_tree(to));
      if (rename(from.c_str(), to.c_str()) != 0) return os_error("cannot move {}", printable(path));
    }
    return done;
  }

  Result<std::string> make_folder(const std::string& path, const std::string& onto) const {
    ASSIGN(std::string place, place_for(path, onto));
    const bool is_named = named_folders_.contains(path);
    const bool is_new = !S_ISDIR(own_mode_of(place));
    if (is_new) TRY(remove_tree(place));
    const mode_t mode = is_named ? own_mode_of(layer_ + path) & 01777 : 0755;
    if ((is_new && mkdir(place.c_str(), 0700) != 0) ||
        ((is_new || is_named) && chmod(place.c_str(), mode) != 0))
      return os_error("cannot create {}", printable(path));
    return place;
  }

  std::string layer_;
  std::string tree_;
  std::set<std::string> named_folders_;
};

}  // namespace

Status merge_layer(const std::string& layer, const std::string& listing, const std::string& tree) {
  ASSIGN(std::string real_tree, real_path(tree));
  return LayerMerger(layer, std::move(real_tree)).merge(listing);
}

}  // namespace paddock::workspace
