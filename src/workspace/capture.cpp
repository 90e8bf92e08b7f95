#include "workspace/capture.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <ctime>
#include <thread>

#include "base/files.h"
#include "workspace/access.h"
#include "workspace/borrowing/borrower.h"
#include "workspace/intake.h"
#include "workspace/scope.h"
#include "workspace/stat_cache.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr std::int64_t second = 1'000'000'000;
constexpr size_t max_unreadable = 5;
// The cache is written again once it would save this much reading. A file counts as 8 KiB more.
constexpr std::int64_t worth_saving = 8 * mib;

// The clock that files' times come from.
std::int64_t file_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return (now.tv_sec * second) + now.tv_nsec;
}

Known::Stamp stamp_of(const struct stat& info) {
  return {info.st_ino, info.st_size, (info.st_ctim.tv_sec * second) + info.st_ctim.tv_nsec};
}

bool has_path(ContentStore& content, Hash folder, const std::string& path) {
  for (const std::string& name : split(path, "/")) {
    const auto entries = read_folder(content, folder);
    if (!entries) return false;
    const auto found = std::ranges::find(*entries, name, &Entry::name);
    if (found == entries->end()) return false;
    folder = found->node.type == Node::Type::Folder ? found->node.hash : "";
  }
  return true;
}

// One walk. If all that it meets last changed before it began, its tree is the one of that moment.
class Pass {
 public:
  Pass(ContentStore* content, Borrower& borrower, const Scope& scope, const ScopeFilter& filter,
       const std::set<std::string>& behind_links, const Capturer::Progress& progress)
      : content_(content),
        borrower_(borrower),
        scope_(scope),
        filter_(filter),
        behind_links_(behind_links),
        progress_(progress) {}

  Status run(Known& root) {
    path_ = scope_.root;
    const auto above = open_without_links(AT_FDCWD, parent_of(path_), O_PATH | O_DIRECTORY);
    if (!above && above.error().code != ENOENT) return above.error();
    root.name = name_of(path_);
    struct stat info{};
    const bool is_there =
        above && (fstatat(above->get(), root.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 ||
                  errno != ENOENT);
    if (is_there) TRY(visit(above->get(), root, 0));
    if (!found.unreadable.empty() && found.unreadable[0].empty())
      return fail("cannot read {}", scope_.root);
    if (!is_there || !root.is_kept || root.node.type != Node::Type::Folder) root = {};
    found.tree = root.node.hash;
    return done;
  }

  bool may_presume = false;
  Capture found;
  std::int64_t began = file_clock();
  std::int64_t newest = 0;  // of the changes that disturbed it
  std::int64_t read = 0;
  std::set<std::string> link_targets;  // of hidden links, which hide those too

 private:
  void note_change(std::int64_t time) {
    if (time < began || time > file_clock() + second) return;
    found.disturbed = true;
    newest = std::max(newest, time);
  }

  // A second change within the same tick of the clock would not show.
  Known::Stamp trusted(const struct stat& info) const {
    const Known::Stamp stamp = stamp_of(info);
    return stamp.ctime_ns + (info.st_ctim.tv_nsec == 0 ? 2 * second : 0) < began ? stamp
                                                                                 : Known::Stamp();
  }

  Status leave_out(Known& known, const Error& error) {
    known = {known.name};
    if (error.code == ENOENT || error.code == ENOTDIR || error.code == ELOOP ||
        error.code == EINVAL) {
      note_change(file_clock());
    } else if (error.code != EACCES && error.code != ENAMETOOLONG) {
      return error.within(printable(shorten(path_, 300)));
    } else if (found.unreadable.size() < max_unreadable) {
      found.unreadable.push_back(
          shorten(path_.substr(std::min(path_.size(), scope_.root.size() + 1)), 200));
    }
    return done;
  }

  Status visit(int parent, Known& known, size_t depth) {
    struct stat info{};
    if (fstatat(parent, known.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
      return leave_out(known, os_error("cannot examine it"));
    if (known.is_hidden) {
      if (const auto target = S_ISLNK(info.st_mode) ? real_path(path_) : Error())
        link_targets.insert(*target);
      return done;
    }
    const bool is_plain = S_ISREG(info.st_mode) || S_ISLNK(info.st_mode);
    if ((!is_plain && !S_ISDIR(info.st_mode)) || (depth > 0 && behind_links_.contains(path_))) {
      known = {known.name};
      return done;
    }
    const bool is_same = known.is_kept && known.stamp == stamp_of(info);
    if (!is_plain) return visit_folder(parent, known, info, is_same, depth);
    ++found.files;
    if (!borrower_.holds(path_)) found.bytes += info.st_size;
    if (found.bytes > scope_.max_bytes) return fail(Fault::TooLarge, "the files are too large");
    if (is_same || content_ == nullptr) return done;
    if (progress_ && !progress_(found.files, found.bytes))
      return fail("the checkpoint was given up");
    note_change(stamp_of(info).ctime_ns);
    read += info.st_size + (8 * static_cast<std::int64_t>(kib));
    known = {known.name, trusted(info), known.node, true};
    if (S_ISLNK(info.st_mode)) return take_link(parent, known);
    if (scope_.veil && scope_.veil->may_cover(path_)) return take_veiled(parent, known, info);
    return take_file(parent, known, info);
  }

  Status take_veiled(int parent, Known& known, const struct stat& info) {
    ASSIGN(const Veil::Seen seen, scope_.veil->see(path_, tracked_));
    if (seen.is_hidden) {
      known = {known.name};
      return done;
    }
    if (!seen.bytes) return take_file(parent, known, info);
    ASSIGN(known.node, store_bytes(*content_, *seen.bytes, known.node));
    known.node.mode = info.st_mode & 01777;
    return done;
  }

  Status take_link(int parent, Known& known) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(parent, known.name.c_str(), target.data(), target.size());
    if (size < 0) return leave_out(known, os_error("cannot read it"));
    target.resize(size);
    ASSIGN(Hash hash, content_->put(target));
    known.node = {Node::Type::Link, 0777, target.size(), std::move(hash)};
    return done;
  }

  Status take_file(int parent, Known& known, const struct stat& info) {
    const auto file = Access::to_file(parent, known.name);
    if (!file) return leave_out(known, file.error());
    if (may_presume && may_have_grown(known.node, info.st_size)) {
      known.stamp = {};  // so that the next capture reads all of it
      auto& chunks = found.presumed.emplace_back(Presumption{path_, info.st_ino, {}}).chunks;
      ASSIGN(known.node,
             store_end_of_file(*content_, file->get(), info.st_size, known.node, chunks));
    } else {
      ASSIGN(known.node, borrower_.store(path_, file->get(), info.st_size, known.node));
    }
    known.node.mode = info.st_mode & 01777;
    struct stat after{};
    if (fstat(file->get(), &after) != 0 ||
        (!file->is_lifted() && stamp_of(after) != stamp_of(info))) {
      known.stamp = {};
      note_change(file_clock());
    }
    return done;
  }

  // Keeps what is known of the names that are still there.
  void list(const Access& folder, Known& known) {
    std::vector<Known> children;
    const size_t length = path_.size();
    for_each_entry(folder.get(), [&](const char* name, unsigned char type) {
      path_.append("/").append(name);
      const bool is_hidden = filter_.hides(path_);
      if (is_hidden || !filter_.leaves_out(path_, may_be_folder(type)))
        children.push_back({name, {}, {}, false, is_hidden});
      path_.resize(length);
    });
    std::ranges::sort(children, {}, &Known::name);
    auto old = known.children.begin();
    for (Known& child : children) {
      while (old != known.children.end() && old->name < child.name) ++old;
      if (old != known.children.end() && old->name == child.name && !child.is_hidden)
        child = std::move(*old++);
    }
    known.children = std::move(children);
  }

  Status visit_folder(int parent, Known& known, struct stat& info, bool is_same, size_t depth) {
    if (depth > max_depth) return leave_out(known, error_from_code(ENAMETOOLONG, "it is too deep"));
    const auto folder = Access::to_folder(parent, known.name, false);
    if (!folder) return leave_out(known, folder.error());
    const std::uint32_t mode = info.st_mode & 01777;
    if (!is_same) {
      list(*folder, known);
      if (!folder->is_lifted()) fstat(folder->get(), &info);
      note_change(stamp_of(info).ctime_ns);
      known.stamp = trusted(info);
    }
    bool differs = !is_same;
    const size_t length = path_.size();
    for (Known& child : known.children) {
      const bool was_kept = child.is_kept;
      const std::int64_t changes = changes_ + read;
      path_.append("/").append(child.name);
      TRY(visit(folder->get(), child, depth + 1));
      path_.resize(length);
      differs = differs || child.is_kept != was_kept || changes_ + read != changes;
    }
    if (!differs || content_ == nullptr) return done;
    std::vector<Entry> entries;
    for (const Known& child : known.children) {
      if (child.is_kept) entries.push_back({child.name, child.node});
    }
    ASSIGN(Hash hash, write_folder(*content_, std::move(entries), known.node.hash));
    known.node = {Node::Type::Folder, mode, 0, std::move(hash)};
    known.is_kept = true;
    ++changes_;
    return done;
  }

  ContentStore* content_;  // null: only the sizes are added up
  Borrower& borrower_;
  const Scope& scope_;
  const ScopeFilter& filter_;
  const std::set<std::string>& behind_links_;
  const Capturer::Progress& progress_;
  std::string path_;
  TrackedFiles tracked_;
  std::int64_t changes_ = 0;
};

}  // namespace

struct Capturer::State {
  std::shared_ptr<ContentStore> content;
  Scope scope;
  std::string cache_file;
  ScopeFilter filter{scope};
  std::optional<Known> known;
  bool may_presume = false;
  std::shared_ptr<void> pin;  // on the tree that `known` describes
  std::set<std::string> behind_links;
  std::int64_t unsaved = 0;
  std::string losses;  // of borrowed objects, when `known` was begun
};

Capturer::Capturer(std::shared_ptr<ContentStore> content, Scope scope, std::string cache_file)
    : state_(new State{std::move(content), std::move(scope), std::move(cache_file)}) {}

Capturer::~Capturer() = default;

void Capturer::let_presume(bool may_presume) {
  state_->may_presume = may_presume;
}

Result<Capture> Capturer::capture(const Progress& progress, const Hash& first) {
  State& s = *state_;
  const auto was_there = [&](const std::string& path) {
    return is_within(path, s.scope.root) &&
           has_path(*s.content, first, path.substr(s.scope.root.size()));
  };
  // It is put back only after a success, when all that it names is in the store.
  std::optional<Known> known = std::exchange(s.known, std::nullopt);
  Borrower borrower(*s.content, s.scope.root, s.filter);
  const std::string losses = s.content->packs().losses();
  if (std::exchange(s.losses, losses) != losses) known.reset();
  const std::string cache_key = s.filter.key() + s.losses;
  bool is_stored = known.has_value();
  if (!known && !s.cache_file.empty()) known = load_stat_cache(s.cache_file, cache_key);
  Known root = std::move(known).value_or(Known());
  if (!is_stored && !root.node.hash.empty()) {
    ASSIGN(is_stored, s.content->has_tree(root.node.hash));
  }
  if (!is_stored || root.node.hash.empty()) {
    root = {};
    Pass sizes(nullptr, borrower, s.scope, s.filter, s.behind_links, progress);
    TRY(sizes.run(root));
    std::erase_if(sizes.link_targets, was_there);
    s.behind_links = sizes.link_targets;
  }
  for (int round = 1;; ++round) {
    Pass pass(s.content.get(), borrower, s.scope, s.filter, s.behind_links, progress);
    pass.may_presume = s.may_presume;
    TRY(pass.run(root));
    TRY(borrower.settle());
    s.unsaved += pass.read;
    std::erase_if(pass.link_targets, was_there);
    if (pass.link_targets != s.behind_links) {
      if (round > 3) return fail("hidden links keep changing");
      s.behind_links = pass.link_targets;
      continue;
    }
    // A change in the tick in which it began was probably just before it.
    if (pass.found.disturbed && pass.newest <= pass.began + (second / 20) && round == 1) {
      // Since Linux 6.13 a file's time can be finer than this clock, and over a tick ahead of it.
      for (int waited = 0; waited < 100 && file_clock() <= pass.newest; ++waited)
        std::this_thread::sleep_for(1ms);
      continue;
    }
    TRY(s.content->flush());
    if (s.unsaved >= worth_saving && !s.cache_file.empty()) {
      ignore(save_stat_cache(s.cache_file, cache_key, root));
      s.unsaved = 0;
    }
    s.pin = s.content->pin({root.node.hash});
    s.known = std::move(root);
    return std::move(pass.found);
  }
}

}  // namespace paddock::workspace
